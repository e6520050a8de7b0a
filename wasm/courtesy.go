package wasm

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
)

// A Courtesy lets a busy goroutine make way for those whose sockets are ready.
//
// Go's scheduler polls the network only when nothing is runnable, so Gosched alone leaves them
// waiting for 10 ms. A sleep does poll, but on an otherwise idle core the shortest one lasts 1 ms.
// Waiting for a pipe that is already readable polls, and is over in a few microseconds.
type Courtesy struct {
	mu          sync.RWMutex // held for a poll, which all who step aside meanwhile share
	read, write *os.File
	poller      syscall.RawConn
	token       [1]byte
}

// NewCourtesy returns one that is safe for concurrent use. Close it when done.
func NewCourtesy() (c *Courtesy, err error) {
	c = &Courtesy{}
	if c.read, c.write, err = os.Pipe(); err != nil {
		return nil, err
	}
	if c.poller, err = c.read.SyscallConn(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// StepAside lets them run.
func (c *Courtesy) StepAside() {
	defer runtime.Gosched() // The poll may have woken this goroutine ahead of the others.
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		c.poll()
		return
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
}

// poll ignores errors, which would cost only the poll.
func (c *Courtesy) poll() {
	written := 0
	_ = c.poller.Read(func(uintptr) (done bool) {
		if written > 0 {
			return true
		}
		written, _ = c.write.Write(c.token[:])
		return written == 0
	})
	if written > 0 {
		_, _ = c.read.Read(c.token[:])
	}
}

// Close releases its pipe.
func (c *Courtesy) Close() error { return errors.Join(c.read.Close(), c.write.Close()) }
