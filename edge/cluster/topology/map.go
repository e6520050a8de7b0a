// Package topology is what a cluster agrees on, and the rules by which that
// changes. It is plain data: Raft orders the changes, and each node applies them.
package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/engine"
)

// A Map says which nodes a cluster has, and which of them serve each slot. It is never changed in place.
type Map struct {
	Cluster string
	// Version grows with each change. A node may adopt any committed map that is newer than its own.
	Version uint64
	Nodes   []Node
	Groups  []Group
	// Ranges are in order, and cover every slot.
	Ranges []Range
	Moves  []Move
}

// A Node is one owner.
type Node struct {
	// ID is 40 hexadecimal digits, and lasts as long as the node's cluster-dir.
	ID string
	// URL is where nodes reach it, and Addr the host:port at which Redis clients do.
	URL, Addr string
	Group     string
	// Down says that Raft's leader cannot reach it. No failover rests on it.
	Down bool `json:",omitzero"`
}

// A Group is a primary and its replicas, which Redis calls a shard.
type Group struct {
	ID string
	// Epoch grows with each change of InSync.
	Epoch uint64
	// InSync are those who have every acknowledged write, the primary first.
	InSync []Member
	// Term is the map's version when the primary took over.
	Term uint64
	// Succession says how it did.
	Succession Succession `json:",omitzero"`
}

// A Succession is the way in which a primary came to be one.
type Succession string

// The successions.
const (
	// Handed follows a primary that had stopped serving, or none.
	Handed Succession = ""
	// Promoted is a replica of the in-sync set that took over from a silent primary.
	Promoted Succession = "promoted"
	// Restarted is a member of the in-sync set that came back with its disk.
	Restarted Succession = "restarted"
	// Salvaged is a node that may lack acknowledged writes.
	Salvaged Succession = "salvaged"
)

// A Member is one run of a node.
type Member struct {
	ID string
	// Boot is new at each start. Origin is new whenever the node starts without data on its disk.
	Boot, Origin string
}

// Slots are those from First up to End.
type Slots struct{ First, End engine.Slot }

// Has reports whether a slot is one of them.
func (s Slots) Has(slot engine.Slot) bool { return s.First <= slot && slot < s.End }

// Len returns how many there are.
func (s Slots) Len() int { return int(s.End) - int(s.First) }

// String returns the first and the last, as Redis writes them.
func (s Slots) String() string {
	if s.Len() == 1 {
		return fmt.Sprint(s.First)
	}
	return fmt.Sprintf("%d-%d", s.First, s.End-1)
}

// A Range is slots of one group.
type Range struct {
	Slots
	Group string
}

// A Move is slots on their way to another group. Until it ends, they are the first's.
type Move struct {
	// ID is the map's version when it began.
	ID uint64
	Slots
	From, To string
}

// Node returns the node with an ID, or nil. Like all lookups, it bears a nil map.
func (m *Map) Node(id string) *Node {
	if m == nil {
		return nil
	}
	return find(m.Nodes, func(n Node) bool { return n.ID == id })
}

// Group returns the group with an ID, or nil.
func (m *Map) Group(id string) *Group {
	if m == nil {
		return nil
	}
	return find(m.Groups, func(g Group) bool { return g.ID == id })
}

// GroupOf returns the group of the node with an ID, or nil.
func (m *Map) GroupOf(id string) *Group {
	if n := m.Node(id); n != nil {
		return m.Group(n.Group)
	}
	return nil
}

// MoveOf returns the move that a group takes part in, or nil.
func (m *Map) MoveOf(group string) *Move {
	if m == nil {
		return nil
	}
	return find(m.Moves, func(move Move) bool { return move.From == group || move.To == group })
}

func find[T any](all []T, match func(T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

// Owner returns the group that has a slot, or nil.
func (m *Map) Owner(slot engine.Slot) *Group {
	if m == nil {
		return nil
	}
	i, _ := slices.BinarySearchFunc(m.Ranges, slot+1, func(r Range, end engine.Slot) int { return cmp.Compare(r.End, end) })
	return m.Group(m.Ranges[i].Group)
}

// SlotsOf returns the slots of a group, in order.
func (m *Map) SlotsOf(group string) (slots []Slots) {
	for _, r := range m.Ranges {
		if r.Group == group {
			slots = append(slots, r.Slots)
		}
	}
	return slots
}

// NodesOf returns the nodes of a group: the primary, and then its replicas, in sync or not.
func (m *Map) NodesOf(g *Group) []Node {
	nodes := []Node{*m.Node(g.Primary().ID)}
	for _, n := range m.Nodes {
		if n.Group == g.ID && n.ID != g.Primary().ID {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Primary returns the first of the in-sync set.
func (g *Group) Primary() Member { return g.InSync[0] }

// Member returns the run of a node that is in the in-sync set, or nil.
func (g *Group) Member(id string) *Member {
	return find(g.InSync, func(m Member) bool { return m.ID == id })
}
