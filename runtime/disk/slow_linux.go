package disk

import (
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a write to the file system's own journal.
func syncData(f *os.File) error { return call("sync", f.Name(), unix.SYS_FDATASYNC, f.Fd(), nil) }

func syncNames(dir *os.File) error { return call("sync", dir.Name(), unix.SYS_FSYNC, dir.Fd(), nil) }

func remove(path string) error {
	name, err := unix.BytePtrFromString(path)
	if err != nil {
		return err
	}
	uncache(path)
	here := unix.AT_FDCWD
	return call("remove", path, unix.SYS_UNLINKAT, uintptr(here), name)
}

// uncacheStep takes the kernel under a millisecond.
const uncacheStep = 4 << 20

// uncache frees a file's cached pages in steps. Removing the file would free them
// all at once, and keep a core from its clients for several time slices.
func uncache(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for size, _ := (osFile{file}).Size(); size > uncacheStep; size -= uncacheStep {
		_ = unix.Fadvise(int(file.Fd()), size-uncacheStep, 0, unix.FADV_DONTNEED)
		time.Sleep(time.Millisecond)
	}
}

func call(operation, path string, trap, fd uintptr, name *byte) error {
	defer runtime.KeepAlive(name)
	for {
		switch errno := callSlowly(trap, fd, name); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return &os.PathError{Op: operation, Path: path, Err: errno}
		}
	}
}

// callSlowly hands the processor to other goroutines first. From an ordinary system call the
// runtime takes it back only after up to 20 ms, for which a node on one core would stand still.
//
//go:nosplit
func callSlowly(trap, fd uintptr, name *byte) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(name)), 0, 0, 0, 0)
	exitsyscall()
	return errno
}

// The runtime promises to keep these two for packages like this one: see go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
