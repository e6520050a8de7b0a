package disk

import (
	"os"
	"syscall"
)

// Sync leaves out the file's times, which would cost a write to the file system's own journal.
func (f osFile) Sync() error {
	var err error = syscall.EINTR
	for err == syscall.EINTR { //nolint:errorlint // A system call's error is never wrapped.
		err = syscall.Fdatasync(int(f.Fd()))
	}
	if err != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}
