//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime/pprof"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// profile runs the rows on a node in this process, and writes its CPU profile
// for the compiler's profile-guided optimisation.
func profile(o options, groups []group) (err error) {
	file, err := os.Create(o.profile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for _, g := range groups {
		if err := profileGroup(o, g); err != nil {
			return err
		}
	}
	return nil
}

func profileGroup(o options, g group) error {
	config := settings.Default()
	config.Port, config.HTTPPort = 0, 0
	node, err := host.Start(config, nil)
	if err != nil {
		return err
	}
	defer node.Close()
	s := &server{port: int(netip.MustParseAddrPort(node.Addr()).Port()), pid: os.Getpid()}
	if err := s.prepare(g); err != nil {
		return err
	}
	for _, r := range g.rows {
		if _, err := measure(o, []*server{s}, r); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}
