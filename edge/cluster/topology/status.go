package topology

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
)

// NewID returns a random name in the form of Redis's node IDs.
func NewID() string {
	var id [20]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// A Status is what a node says of itself.
type Status struct {
	Member
	// Cluster is empty until the node is enlisted in one.
	Cluster   string
	URL, Addr string
	// Store says that the node keeps its data on disk, and Durable that a power cut costs it no acknowledged write.
	Store, Durable bool
	// Asynchronous says that its group's writes do not wait for replicas.
	Asynchronous bool `json:",omitzero"`
	// Faulty says that its disk hangs, has failed or is full, so that it takes no writes.
	Faulty bool `json:",omitzero"`
	// Spaces is its databases setting.
	Spaces int
	Keys   int
	// Whole says that since it started, the node has come to hold all of its group's data, as of Offset.
	Whole  bool
	Offset uint64
	// Serving says that it is a primary, and holds its leases.
	Serving bool
	// Version is that of its map, and Leader the ID of Raft's, if it knows one.
	Version uint64
	Leader  string
	// Voters are the IDs of those who vote in Raft. It knows none until it is part of that.
	Voters []string `json:",omitzero"`
	// MoveFailure says why the latest move that this node took part in was cancelled, if it was.
	MoveFailure string `json:",omitzero"`
}

// Succeed returns the change that makes a member the primary, with these replicas in sync.
func (g *Group) Succeed(primary Member, how Succession, replicas ...Member) Change {
	replicas = slices.DeleteFunc(slices.Clone(replicas), func(m Member) bool { return m.ID == primary.ID })
	return Change{Regroup: &Group{ID: g.ID, Epoch: g.Epoch, Succession: how, InSync: append([]Member{primary}, replicas...)}}
}

// onDisk reports whether a node has the disk with which it was in the in-sync set.
func (g *Group) onDisk(s Status) bool {
	member := g.Member(s.ID)
	return member != nil && s.Store && s.Origin == member.Origin
}

// AllOnDisk reports whether a node is sure to have every acknowledged write, even if it has restarted.
func (g *Group) AllOnDisk(s Status) bool {
	return g.onDisk(s) && s.Durable && (!s.Asynchronous || s.ID == g.Primary().ID)
}

// Revive returns the change that gives a group a primary again, if no member of
// its in-sync set can take over by itself because each that answers has restarted
// or is Faulty. heard has the status of each node that answers.
func (m *Map) Revive(g *Group, heard map[string]Status) (change Change, needed bool) {
	allAnswer, store := true, false
	var holder *Status // of the group's data, on its disk
	fit := func(s Status) bool { return g.AllOnDisk(s) && !s.Faulty }
	for _, member := range g.InSync {
		status, answers := heard[member.ID]
		if answers && status.Boot == member.Boot && !status.Faulty {
			return change, false
		}
		allAnswer, store = allAnswer && answers, store || status.Store
		if g.onDisk(status) && (holder == nil || !fit(*holder) && fit(status)) {
			holder = &status
		}
	}
	switch {
	case holder != nil && (fit(*holder) || allAnswer): // Or one that is only out of reach may be fitter.
		return g.Succeed(holder.Member, Restarted), len(g.InSync) > 1 || holder.Member != g.Primary()
	case !allAnswer || store && len(m.SlotsOf(g.ID)) > 0: // Only an operator may give up a store's data.
		return change, false
	}
	return g.Succeed(m.Fullest(g, heard).Member, Salvaged), true
}

// Fullest returns, of a group's nodes that answer, the one whose copy is likely to lack least. Its ID is empty if none does.
func (m *Map) Fullest(g *Group, heard map[string]Status) (best Status) {
	rank := func(s Status) []uint64 {
		switch {
		case g.onDisk(s):
			return []uint64{2} // Of several, the primary comes first.
		case s.Whole:
			return []uint64{1, s.Offset}
		}
		return []uint64{0, uint64(s.Keys)}
	}
	for _, n := range m.NodesOf(g) {
		if status, answers := heard[n.ID]; answers && (best.ID == "" || slices.Compare(rank(status), rank(best)) > 0) {
			best = status
		}
	}
	return best
}
