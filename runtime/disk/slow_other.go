//go:build !linux

package disk

import (
	"os"
	"runtime"
)

func syncData(f *os.File) error { return f.Sync() }
func remove(path string) error  { return os.Remove(path) }

func syncNames(dir *os.File) error {
	if runtime.GOOS == "windows" { // It has no such call.
		return nil
	}
	return dir.Sync()
}
