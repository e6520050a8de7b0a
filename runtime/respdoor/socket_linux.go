//go:build amd64 || arm64

package respdoor

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/brinkcache/brink/engine"
)

// A socket makes two system calls for a batch of commands, where a net.Conn
// makes three: it does not read again only to be told to wait. The calls never
// block, so they also bypass the scheduler.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn
	fd  uintptr // stays valid, because only the goroutine that uses it closes the connection

	// lowWater is the bytes of input at which the poller is told. It is zero, and left alone, on
	// kernels before 4.18, which lack TCP_INQ and would not grow a socket's buffer to reach it.
	lowWater int
	// ending says that a FIN may wait behind the input, so that a short read is not the last.
	ending bool
}

func (s *socket) open(tcp *net.TCPConn) (err error) {
	s.TCPConn = tcp
	if s.raw, err = tcp.SyscallConn(); err != nil {
		return err
	}
	return s.raw.Control(func(fd uintptr) {
		s.fd = fd
		if _, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ); err == nil {
			s.lowWater = 1
		}
	})
}

// readStint is how long a connection reads on before other sockets are polled.
const readStint = 500 * time.Microsecond

// receive feeds input to c until that is closed, or until an error.
func (s *socket) receive(c *conn) error {
	defer s.await(1)
	defer c.server.hangUps.forget(s)
	s.ending = c.server.hangUps.watch(s) != nil
	for {
		if err := s.follow(c); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		s.ending = true
		_ = s.SetReadDeadline(time.Time{})
	}
}

// follow is receive until it is interrupted.
func (s *socket) follow(c *conn) error {
	var failure error
	// Readiness is forgotten on entering Read, but not between its calls of the function.
	err := s.raw.Read(func(uintptr) (done bool) {
		c.turn.Lock()
		defer c.turn.Unlock()
		if failure = s.readAll(c); failure != nil || c.closed {
			return true
		}
		s.await(c.awaited())
		return false
	})
	return cmp.Or(failure, err)
}

// readAll feeds c what has arrived.
func (s *socket) readAll(c *conn) error {
	for rested := (time.Time{}); !c.closed; {
		n, more, errno := s.read(c.room())
		switch {
		case errno == unix.EINTR:
			continue
		case errno == unix.EAGAIN:
			c.rest()
			return nil
		case errno != 0:
			return errno
		case n == 0:
			return io.EOF
		}
		if c.consume(n); !more {
			break
		}
		// An unbroken stream would starve other sockets, and fill outboxes that no one gets to empty.
		if rested.IsZero() {
			rested = time.Now()
		} else if time.Since(rested) > readStint {
			c.server.pause()
			rested = time.Now()
		}
		// The rest of a large argument is best read while its start is in the processor's cache.
		if c.parser.Reach() < bufferSize {
			runtime.Gosched()
		}
	}
	return nil
}

// await has the poller keep quiet until so many bytes have come, or the end. Reading
// a large value packet by packet would cost a wake-up and an acknowledgement for each.
func (s *socket) await(bytes int) {
	if bytes != s.lowWater && s.lowWater > 0 {
		s.lowWater = bytes
		_ = unix.SetsockoptInt(int(s.fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes)
	}
}

// read also reports whether another read may find something.
func (s *socket) read(buffer []byte) (n int, more bool, errno syscall.Errno) {
	count, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, s.fd, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	return int(count), int(count) == len(buffer) || s.ending, errno
}

// trySend returns how much of data the socket took without waiting.
func (s *socket) trySend(data []byte) int {
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, s.fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (s *socket) trySendPieces(pieces [][]byte) int {
	var all [2*maxDirect/engine.MinLoan + 1]unix.Iovec
	vectors := all[:0]
	for left := maxDirect; len(pieces) > 0 && left > 0 && len(vectors) < len(all); pieces = pieces[1:] {
		vectors = append(vectors, unix.Iovec{Base: unsafe.SliceData(pieces[0]), Len: uint64(min(len(pieces[0]), left))})
		left -= len(pieces[0])
	}
	message := unix.Msghdr{Iov: &all[0], Iovlen: uint64(len(vectors))}
	n, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, s.fd, uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// hungUp reports whether the client has closed its end. Any goroutine may call it.
func (s *socket) hungUp() (closed bool) {
	err := s.raw.Control(func(fd uintptr) {
		asked, noWait := unix.PollFd{Fd: int32(fd), Events: unix.POLLRDHUP}, unix.Timespec{}
		n, _, _ := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&asked)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
		closed = n == 1
	})
	return closed || err != nil
}
