package consensus

import (
	"encoding/json"
	"io"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/edge/cluster/topology"
)

// A machine is Raft's state machine.
type machine struct {
	onChange func()
	applied  atomic.Pointer[snapshot]
	latest   atomic.Pointer[topology.Map] // at least as new as applied

	// accepted has the latest proposals that changed the map, so that a second try, which is
	// usually refused, is told what the first achieved. It is no part of the state.
	accepted [32]acceptance
	next     int
}

type acceptance struct {
	proposal string
	outcome  Outcome
}

// An entry is a change as it is in the log. ID is the same for each try of a proposal.
type entry struct {
	topology.Change
	ID string `json:",omitzero"`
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
func (m *machine) Apply(log *raft.Log) any {
	state := m.current().State
	var e entry
	next, err := state, json.Unmarshal(log.Data, &e)
	if err == nil {
		next, err = state.Apply(e.Change, log.Index)
	}
	if err != nil {
		m.set(snapshot{state, log.Index})
		if i := slices.IndexFunc(m.accepted[:], func(a acceptance) bool { return a.proposal == e.ID }); i >= 0 && e.ID != "" {
			return m.accepted[i].outcome
		}
		return Outcome{Index: log.Index, Map: state.Map, Refusal: err.Error()}
	}
	m.set(snapshot{next, log.Index})
	outcome := Outcome{Index: log.Index, Map: next.Map}
	if next.Map != state.Map {
		m.accepted[m.next], m.next = acceptance{e.ID, outcome}, (m.next+1)%len(m.accepted)
	}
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
