// Package disk is the little that a store needs of a file system, so that tests
// can put one in its place that loses power or fills up.
package disk

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A Dir is a flat directory. Its methods are safe for concurrent use.
type Dir interface {
	// Path returns how to name one of its files to a person, or with "" the directory.
	Path(name string) string
	List() ([]string, error)
	// Create makes an empty file, in the place of any that has the name.
	Create(name string) (File, error)
	// Open opens a file to read and change it.
	Open(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes the names durable, as they are now.
	Sync() error
}

// A File is an open file. Its methods are safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the contents and the size durable.
	Sync() error
}

// The files hold users' data, so only their owner may read them.
const (
	dirMode  = 0o700
	fileMode = 0o600
)

// OS is the directory of the operating system that has this path.
type OS string

// Lock makes the directory if need be, and keeps other processes out of it until unlock or this one's end.
func (d OS) Lock() (unlock func(), err error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	lock := flock.New(d.Path("lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another Brink process: stop that one, or choose another directory", d)
	}
	return func() { _ = lock.Unlock() }, err
}

// make is os.MkdirAll that survives a power cut.
func (d OS) make() error {
	parent := OS(filepath.Dir(filepath.Clean(string(d))))
	if _, err := os.Stat(string(d)); !os.IsNotExist(err) || parent == d {
		return err
	}
	if err := parent.make(); err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), dirMode); err != nil {
		return err
	}
	return parent.Sync()
}

// Path implements Dir.
func (d OS) Path(name string) string { return filepath.Join(string(d), name) }

// List implements Dir.
func (d OS) List() (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Create implements Dir.
func (d OS) Create(name string) (File, error) {
	return OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

// Open implements Dir.
func (d OS) Open(name string) (File, error) { return OpenFile(d.Path(name), os.O_RDWR) }

// Rename implements Dir.
func (d OS) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements Dir.
func (d OS) Remove(name string) error { return remove(d.Path(name)) }

// Sync implements Dir.
func (d OS) Sync() error {
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer dir.Close()
	return syncNames(dir)
}

type osFile struct{ *os.File }

// OpenFile opens a file of the operating system, with the flags of os.OpenFile.
func OpenFile(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, flags, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

func (f osFile) Sync() error { return syncData(f.File) }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
