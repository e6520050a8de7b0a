package disk

import (
	"errors"
	"io"
	"math"
)

// Unfinished ends the name of a file that Publish has yet to finish.
const Unfinished = ".tmp"

// Publish makes a file of what fill writes. It gets its name only once it is whole and durable.
func Publish(dir Dir, name string, fill func(File) error) error {
	file, err := dir.Create(name + Unfinished)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = dir.Rename(name+Unfinished, name)
	}
	if err != nil {
		_ = dir.Remove(name + Unfinished)
		return err
	}
	return dir.Sync()
}

// WriteFile publishes a small file.
func WriteFile(dir Dir, name string, contents []byte) error {
	return Publish(dir, name, func(file File) error {
		_, err := file.WriteAt(contents, 0)
		return err
	})
}

// ReadFile returns all of a small file.
func ReadFile(dir Dir, name string) ([]byte, error) {
	file, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}
