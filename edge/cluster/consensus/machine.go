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
}

// A snapshot is the state as of an index of the log. Its JSON is the format of Raft's snapshots.
type snapshot struct {
	topology.State
	Index uint64
	// Receipts are those of the latest proposals, oldest first.
	Receipts []receipt `json:",omitzero"`
}

// An entry is a change as Raft's log has it.
type entry struct {
	topology.Change
	// Proposal is the same for all tries at one change.
	Proposal string `json:",omitzero"`
}

// A receipt is what became of a proposal's first entry. Later ones change nothing.
type receipt struct {
	Proposal string
	Index    uint64
	Refusal  string `json:",omitzero"`
}

// keptReceipts outlast a proposal's tries even while hundreds of nodes start. All nodes must keep as many.
const keptReceipts = 1024

func (s snapshot) outcomeOf(proposal string) (outcome Outcome, known bool) {
	i := slices.IndexFunc(s.Receipts, func(r receipt) bool { return r.Proposal == proposal })
	if i < 0 {
		return outcome, false
	}
	return Outcome{Index: s.Receipts[i].Index, Map: s.Map, Refusal: s.Receipts[i].Refusal}, true
}

// apply moves the snapshot on to an entry.
func (s *snapshot) apply(data []byte, index uint64) Outcome {
	s.Index = index
	var e entry
	next, err := s.State, json.Unmarshal(data, &e)
	if first, known := s.outcomeOf(e.Proposal); known {
		return first
	} else if err == nil {
		next, err = s.Apply(e.Change, index)
	}
	r := receipt{Proposal: e.Proposal, Index: index}
	if err != nil {
		r.Refusal = err.Error()
	} else {
		s.State = next
	}
	if e.Proposal != "" {
		s.Receipts = append(s.Receipts[max(0, len(s.Receipts)+1-keptReceipts):], r)
	}
	return Outcome{Index: index, Map: s.Map, Refusal: r.Refusal}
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
	s := m.current()
	outcome := s.apply(log.Data, log.Index)
	m.set(s)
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
