//go:build amd64 || arm64

package respdoor

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// hangUps interrupts a socket's wait when its client closes. Go's poller tells of a
// FIN that came with data only as data, and to ask with each read costs every batch.
// So the sockets are also in an epoll set of their own, which hears of nothing else.
type hangUps struct {
	set     *os.File
	fd      int
	stopped chan struct{}

	mu      sync.Mutex
	sockets map[int32]*socket
}

func (h *hangUps) start() (err error) {
	if h.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	_ = unix.SetNonblock(h.fd, true) // so that Go's poller waits for it
	h.set, h.stopped, h.sockets = os.NewFile(uintptr(h.fd), "hang-ups"), make(chan struct{}), map[int32]*socket{}
	raw, _ := h.set.SyscallConn() // It fails only for a nil file.
	go func() {
		defer close(h.stopped)
		_ = raw.Read(h.tell)
	}()
	return nil
}

func (h *hangUps) stop() {
	if h.set != nil {
		_ = h.set.Close()
		<-h.stopped
	}
}

// tell interrupts all that have hung up.
func (h *hangUps) tell(set uintptr) (done bool) {
	var events [64]unix.EpollEvent
	for {
		n, _ := unix.EpollWait(int(set), events[:], 0)
		if n <= 0 {
			return false
		}
		h.mu.Lock()
		for _, event := range events[:n] {
			if s := h.sockets[event.Fd]; s != nil {
				_ = s.SetReadDeadline(time.Unix(0, 1))
			}
		}
		h.mu.Unlock()
	}
}

// watch lasts until forget. An event may be that of an earlier socket with the same descriptor.
func (h *hangUps) watch(s *socket) error {
	h.mu.Lock()
	h.sockets[int32(s.fd)] = s
	h.mu.Unlock()
	event := unix.EpollEvent{Events: unix.EPOLLRDHUP | unix.EPOLLONESHOT, Fd: int32(s.fd)}
	return unix.EpollCtl(h.fd, unix.EPOLL_CTL_ADD, int(s.fd), &event)
}

// forget leaves it to the socket's closing to take it out of the set.
func (h *hangUps) forget(s *socket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sockets, int32(s.fd))
}
