//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/brinkcache/brink/test/peer"
)

const (
	connections = 50
	minWarmUp   = 12_800

	serverCore = "0"
	loadCore   = "1"

	// loadTimeout ends a load whose server has stopped answering.
	loadTimeout = 2 * time.Minute
)

type server struct {
	port, pid int
	token     string
	Stop      func()
	settle    func() // if set, it waits for the work that a load has left behind
}

func startServer(name, brink string) (*server, error) {
	command := peer.Command(name)
	if name == "brink" {
		command = []string{brink, "serve", "--http-port", "0"}
	}
	s, err := peer.Start(append([]string{"taskset", "-c", serverCore}, command...)...)
	if err != nil {
		return nil, err
	}
	return &server{port: s.Port, pid: s.PID(), Stop: s.Stop}, nil
}

func (s *server) prepare(g group) error {
	for _, source := range g.scripts {
		// valkey-benchmark would replace the __rand_int__ in a script's first line.
		cli := exec.Command("valkey-cli", "-e", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "script", "load", source)
		if output, err := cli.CombinedOutput(); err != nil {
			return fmt.Errorf("valkey-cli: %w: %s", err, bytes.TrimSpace(output))
		}
	}
	for _, f := range g.fills {
		args := append([]string{"-c", "1", "--sequential", "--"}, strings.Fields(f.command)...)
		if err := s.load(f.count, f.count, min(f.count, 1000), args...); err != nil {
			return err
		}
	}
	return nil
}

// load runs valkey-benchmark, which fails on any error reply.
func (s *server) load(operations, keys, pipeline int, args ...string) error {
	_, err := s.benchmark(operations, keys, pipeline, append([]string{"-q"}, args...)...)
	return err
}

// benchmark is load, and returns the report.
func (s *server) benchmark(operations, keys, pipeline int, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	if s.token != "" {
		args = append([]string{"-a", s.token}, args...)
	}
	output, err := exec.CommandContext(ctx, "taskset", append([]string{
		"-c", loadCore, "valkey-benchmark", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-d", "32",
		"-n", strconv.Itoa(operations), "-r", strconv.Itoa(keys), "-P", strconv.Itoa(pipeline),
	}, args...)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("valkey-benchmark: %w: %s", err, bytes.TrimSpace(output))
	}
	return output, nil
}

// cost returns the server's CPU time for one of a load's operations, in microseconds.
func (s *server) cost(load func(*server, int) error, operations int) (float64, error) {
	spent, err := s.cpuDuring(func() error {
		err := load(s, operations)
		if err == nil && s.settle != nil {
			s.settle()
		}
		return err
	})
	return spent.Seconds() * 1e6 / float64(operations), err
}

func (s *server) cpuDuring(work func() error) (time.Duration, error) {
	before, beforeErr := peer.CPUTime(s.pid)
	err := work()
	after, afterErr := peer.CPUTime(s.pid)
	return after - before, errors.Join(beforeErr, err, afterErr)
}
