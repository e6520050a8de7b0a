package disk

import (
	"os"
	"syscall"
	_ "unsafe" // for go:linkname
)

// Sync leaves out the file's times, which would cost a write to the file system's own journal.
func (f osFile) Sync() error {
	errno := syscall.EINTR
	for errno == syscall.EINTR {
		errno = syncData(f.Fd())
	}
	if errno != 0 {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: errno}
	}
	return nil
}

// syncData hands the processor to other goroutines first. In an ordinary system call
// it would be taken back only after up to 20 ms, for which a node on one core would stand still.
//
//go:nosplit
func syncData(fd uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FDATASYNC, fd, 0, 0, 0, 0, 0)
	exitsyscall()
	return errno
}

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
