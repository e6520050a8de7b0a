// Package settings is the one table of a node's settings. Flags, environment
// variables, the config file, CONFIG and docs/settings.md are all driven by it.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
)

// Settings configure a node. Start from Default. The table in table.go says
// what each field means.
type Settings struct {
	Bind           []Address
	Port, HTTPPort int
	Token          string
	AllowedOrigins []string
	MaxClients     int
	IdleTimeout    time.Duration
	LogLevel       slog.Level
	LogJSON        bool

	MaxBulk, MaxQuery, MaxPushes int // in bytes

	Memory
	Disk
	Access
	Replication

	Databases int
	Spaces    []Space // only the declared ones

	Upstream      []string
	UpstreamToken string
	MaxStaleness  time.Duration
	MaxClaims     int
	ServeStale    bool

	ScriptTimeout time.Duration
	ScriptMemory  int
	ScriptScope   engine.Scope
	BusyMillis    int

	StreamBlockEntries int

	Notify          Notify
	MaxTrackedKeys  int
	withoutAnEffect map[string]string

	// Ignored names the directives of config files that have no effect.
	Ignored []string
}

// An Address is one that a node listens on.
type Address struct {
	IP netip.Addr
	// Optional lets the node start on a machine that lacks the address.
	Optional bool
}

// Default returns the settings of a node that was given none.
func Default() Settings {
	var s Settings
	for _, row := range Table() {
		if err := row.Set(&s, row.Default); err != nil {
			panic(err)
		}
	}
	return s
}

// Set changes the setting with this name, in any case, from its text.
func (s *Settings) Set(name, value string) error {
	row, err := Lookup(name)
	if err != nil {
		return err
	}
	return row.Set(s, value)
}

// Clone returns a copy that can be changed without changing s.
func (s *Settings) Clone() *Settings {
	clone := *s
	clone.Bind, clone.Spaces, clone.Upstream = slices.Clone(s.Bind), slices.Clone(s.Spaces), slices.Clone(s.Upstream)
	clone.withoutAnEffect = maps.Clone(s.withoutAnEffect)
	return &clone
}

// Validate checks each value, and what only the settings together can show.
func (s *Settings) Validate() error {
	for _, row := range Table() {
		if err := row.Set(new(Settings), row.value.format(s)); err != nil {
			return err
		}
	}
	for _, address := range s.Bind {
		if s.Token == "" && !address.IP.IsLoopback() {
			return fmt.Errorf("bind %s would let other machines in without a password: set a token with --token or BRINK_TOKEN", address.IP)
		}
	}
	if s.Port != 0 && s.Port == s.HTTPPort {
		return errors.New("port and http-port are the same: change one of them")
	}
	if err := s.validateDisk(); err != nil {
		return err
	}
	if err := s.validateAccess(); err != nil {
		return err
	}
	if err := s.validateCluster(); err != nil {
		return err
	}
	return s.validateSpaces()
}
