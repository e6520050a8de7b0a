//go:build amd64 || arm64

package socket

import (
	"io"
	"net"
	"sync"
	"syscall"
	"unsafe"
)

// direct returns a connection's bytes without the scheduler's part in each system call, which one that never blocks has no use for.
func direct(conn net.Conn) io.ReadWriter {
	tcp, plain := conn.(*net.TCPConn)
	if !plain {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	d := &directConn{raw: raw, in: transfer{trap: syscall.SYS_RECVFROM}, out: transfer{trap: syscall.SYS_SENDTO, flags: syscall.MSG_NOSIGNAL}}
	d.in.try, d.out.try = d.in.call, d.out.call
	return d
}

// A directConn allows one Read at a time.
type directConn struct {
	raw     syscall.RawConn
	in, out transfer
	// The HTTP client hands over a connection on its response, when the request's Write may have yet to return.
	writing sync.Mutex
}

type transfer struct {
	trap, flags uintptr
	try         func(fd uintptr) (done bool) // call, bound once
	data        []byte
	moved       uintptr
	errno       syscall.Errno
}

func (t *transfer) call(fd uintptr) (done bool) {
	t.moved, _, t.errno = syscall.RawSyscall6(t.trap, fd, uintptr(unsafe.Pointer(&t.data[0])), uintptr(len(t.data)), t.flags, 0, 0)
	return t.errno != syscall.EAGAIN
}

func (t *transfer) result(err error) (int, error) {
	switch t.data = nil; {
	case err != nil:
		return 0, err
	case t.errno != 0:
		return 0, t.errno
	case t.moved == 0:
		return 0, io.EOF
	}
	return int(t.moved), nil
}

func (d *directConn) Read(p []byte) (int, error) {
	d.in.data = p
	return d.in.result(d.raw.Read(d.in.try))
}

func (d *directConn) Write(p []byte) (written int, err error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	for n := 0; written < len(p) && err == nil; written += n {
		d.out.data = p[written:]
		n, err = d.out.result(d.raw.Write(d.out.try))
	}
	return written, err
}
