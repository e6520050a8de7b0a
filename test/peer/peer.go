// Package peer starts servers on loopback for tests: nodes, and those that Brink is compared with.
package peer

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"time"
)

const startTimeout = 30 * time.Second

// A Server is a running process that speaks RESP.
type Server struct {
	Port int
	cmd  *exec.Cmd
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Command returns the command line that runs "valkey" or "redis" from PATH, with nothing on disk.
func Command(name string) []string {
	return []string{name + "-server", "--save", "", "--appendonly", "no"}
}

// Start runs a command line with --bind and --port added, and waits until it listens.
func Start(command ...string) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	s := &Server{Port: port, cmd: exec.Command(command[0], command[1:]...)}
	s.cmd.Args = append(s.cmd.Args, "--bind", "127.0.0.1", "--port", strconv.Itoa(port))
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.Address()); err == nil {
			return s, conn.Close()
		}
	}
	s.Stop()
	return nil, fmt.Errorf("%v did not listen within %v", command, startTimeout)
}

// Address returns the host and port to dial.
func (s *Server) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port)) }

// PID returns the server's process ID.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop ends the process and waits for it.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}
