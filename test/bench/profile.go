//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"

	pprofile "github.com/google/pprof/profile"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// profile runs the rows on a node in this process, and writes its CPU profile
// for the compiler's profile-guided optimisation.
func profile(o options, groups []group) error {
	var samples bytes.Buffer
	if err := pprof.StartCPUProfile(&samples); err != nil {
		return err
	}
	for _, g := range groups {
		if err := profileGroup(o, g); err != nil {
			return err
		}
	}
	pprof.StopCPUProfile()
	parsed, err := pprofile.Parse(&samples)
	if err != nil {
		return err
	}
	for _, mapping := range parsed.Mapping { // The file is committed, so it names no directory.
		mapping.File = filepath.Base(mapping.File)
	}
	samples.Reset()
	if err := parsed.Write(&samples); err != nil {
		return err
	}
	return os.WriteFile(o.profile, samples.Bytes(), 0o644)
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
