package consensus

import (
	"encoding/json"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/edge/cluster/topology"
)

// A machine is Raft's state machine.
type machine struct {
	onChange func()
	applied  atomic.Pointer[snapshot]
	latest   atomic.Pointer[topology.Map] // at least as new as applied
}

// A snapshot is the state as of an index of the log. Its JSON is the format of Raft's snapshots.
type snapshot struct {
	topology.State
	Index uint64
}

func (m *machine) current() snapshot {
	if s := m.applied.Load(); s != nil {
		return *s
	}
	return snapshot{}
}

func (m *machine) shared() (map[string][]byte, uint64) {
	s := m.current()
	return s.Shared, s.Index
}

func (m *machine) adopt(next *topology.Map) {
	for next != nil {
		known := m.latest.Load()
		if known != nil && (known.Version >= next.Version || known.Cluster != next.Cluster) {
			return
		}
		if m.latest.CompareAndSwap(known, next) {
			m.onChange()
		}
	}
}

func (m *machine) set(s snapshot) {
	m.applied.Store(&s)
	m.adopt(s.Map)
	m.onChange()
}

// Apply implements raft.FSM, and returns an Outcome.
func (m *machine) Apply(entry *raft.Log) any {
	state := m.current().State
	var change topology.Change
	next, err := state, json.Unmarshal(entry.Data, &change)
	if err == nil {
		next, err = state.Apply(change, entry.Index)
	}
	outcome := Outcome{Index: entry.Index}
	if err != nil {
		next, outcome.Refusal = state, err.Error()
	}
	m.set(snapshot{next, entry.Index})
	outcome.Map = next.Map
	return outcome
}

// Snapshot implements raft.FSM.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return m.current(), nil }

// Restore implements raft.FSM.
func (m *machine) Restore(from io.ReadCloser) error {
	var s snapshot
	err := json.NewDecoder(from).Decode(&s)
	if err == nil {
		m.set(s)
	}
	return err
}

// Persist implements raft.FSMSnapshot. Raft closes the sink, or cancels it after an error.
func (s snapshot) Persist(to raft.SnapshotSink) error { return json.NewEncoder(to).Encode(s) }

// Release implements raft.FSMSnapshot.
func (s snapshot) Release() {}
