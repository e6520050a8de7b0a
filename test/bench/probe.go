//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A probe is a client that times single reads. The kernel stamps each reply as
// it arrives, so the time for which this process waits for its own core does not count.
type probe struct {
	net.Conn
	raw syscall.RawConn
}

func (s *server) dialProbe() (*probe, error) {
	c, err := s.dial()
	if err != nil {
		return nil, err
	}
	p := &probe{Conn: c.Conn}
	if p.raw, err = c.Conn.(*net.TCPConn).SyscallConn(); err != nil {
		return nil, err
	}
	var optionErr error
	err = p.raw.Control(func(fd uintptr) { optionErr = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
	time.Sleep(20 * time.Millisecond) // The kernel starts stamping in the background.
	return p, errors.Join(err, optionErr)
}

// wait returns how long the server took to say that a key is missing.
func (p *probe) wait(key string) (time.Duration, error) {
	request := []byte("get " + key + "\r\n")
	asked := time.Now()
	if _, err := p.Write(request); err != nil {
		return 0, err
	}
	reply, control := make([]byte, 64), make([]byte, 64)
	var size, controlSize int
	var readErr error
	err := p.raw.Read(func(fd uintptr) (done bool) {
		size, controlSize, _, _, readErr = unix.Recvmsg(int(fd), reply, control, 0)
		return !errors.Is(readErr, unix.EAGAIN)
	})
	if err := errors.Join(err, readErr); err != nil {
		return 0, err
	}
	if string(reply[:size]) != "$-1\r\n" || controlSize == 0 {
		return 0, fmt.Errorf("the probe got %q with %d bytes of time stamp", reply[:size], controlSize)
	}
	arrived := (*unix.Timespec)(unsafe.Pointer(&control[unix.CmsgLen(0)]))
	return time.Unix(arrived.Unix()).Sub(asked), nil
}

// runOn confines this process to some cores.
func runOn(cores string) error {
	return exec.Command("taskset", "-a", "-p", "-c", cores, strconv.Itoa(os.Getpid())).Run()
}
