package topology

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brinkcache/brink/engine"
)

// State is all that Raft holds. It is never changed in place.
type State struct {
	// Map is nil until the cluster is created.
	Map *Map
	// Shared is what every node has a copy of, such as users and functions, under names of their owners' choosing.
	Shared map[string][]byte
}

// A Change has one field set. One with none changes nothing, and shows the proposer the latest map.
type Change struct {
	Create *Map `json:",omitzero"`
	// Add brings in a node. If its group is new, the node is its primary, with no slots.
	Add *Addition `json:",omitzero"`
	// Remove takes out the node with this ID.
	Remove string `json:",omitzero"`
	// Describe replaces a node's Down and, unless its URL is empty, its addresses.
	Describe *Node `json:",omitzero"`
	// Regroup replaces a group's InSync, and with a new primary its Succession, if the group is still at this Epoch.
	Regroup *Group `json:",omitzero"`
	// Begin starts a move. Flip ends the one with this ID by giving the slots to its target, and Cancel by leaving them.
	Begin        *Move  `json:",omitzero"`
	Flip, Cancel uint64 `json:",omitzero"`
	// Share sets entries of Shared, and deletes those with no value. With Expect, it does so only if those entries are as given.
	Share, Expect map[string][]byte `json:",omitzero"`
}

// An Addition is a new node.
type Addition struct {
	Node   Node
	Member Member
	// Replaces, unless empty, is the ID of a node that has lost its identity. The new one takes its place.
	Replaces string `json:",omitzero"`
}

// ErrOutdated refuses a change that was made for an earlier map.
var ErrOutdated = errors.New("the cluster has changed meanwhile")

// ErrNotCreated refuses any change before the first map.
var ErrNotCreated = errors.New("the cluster has not been created")

// Apply returns the state after the change with this index in Raft's log, or why it is refused.
func (s State) Apply(c Change, index uint64) (State, error) {
	switch {
	case c.Create != nil && s.Map != nil:
		return s, errors.New("the cluster exists already")
	case c.Create != nil:
		s.Map = c.Create.clone(index)
		return s, s.Map.validate()
	case s.Map == nil:
		return s, ErrNotCreated
	case c.Share != nil:
		for name, value := range c.Expect {
			if string(s.Shared[name]) != string(value) {
				return s, ErrOutdated
			}
		}
		shared := map[string][]byte{}
		maps.Copy(shared, s.Shared)
		maps.Copy(shared, c.Share)
		maps.DeleteFunc(shared, func(_ string, value []byte) bool { return len(value) == 0 })
		return State{s.Map, shared}, nil
	}
	var err error
	next := s.Map.clone(index)
	switch {
	case c.Add != nil:
		err = next.add(*c.Add)
	case c.Remove != "":
		err = next.remove(c.Remove)
	case c.Describe != nil:
		err = next.describe(*c.Describe)
	case c.Regroup != nil:
		err = next.regroup(*c.Regroup)
	case c.Begin != nil:
		err = next.begin(*c.Begin)
	case c.Flip+c.Cancel != 0:
		err = next.end(c.Flip+c.Cancel, c.Flip != 0)
	default:
		return s, nil
	}
	if err == nil {
		err = next.validate()
	}
	return State{next, s.Shared}, err
}

// clone shares the in-sync sets, which are only ever replaced.
func (m *Map) clone(version uint64) *Map {
	return &Map{m.Cluster, version, slices.Clone(m.Nodes), slices.Clone(m.Groups), slices.Clone(m.Ranges), slices.Clone(m.Moves)}
}

// validate holds what the lookups rely on.
func (m *Map) validate() error {
	for i, n := range m.Nodes {
		if slices.ContainsFunc(m.Nodes[:i], func(other Node) bool { return other.ID == n.ID }) {
			return fmt.Errorf("the node at %s is in the cluster already", n.URL)
		}
		if m.Group(n.Group) == nil {
			return fmt.Errorf("the node at %s is in no group", n.URL)
		}
	}
	for _, g := range m.Groups {
		if len(g.InSync) == 0 || slices.ContainsFunc(g.InSync, func(member Member) bool { n := m.Node(member.ID); return n == nil || n.Group != g.ID }) {
			return fmt.Errorf("group %s needs a primary, and members of its own", g.ID)
		}
	}
	var next engine.Slot
	for _, r := range m.Ranges {
		if r.First != next || r.Len() <= 0 || m.Group(r.Group) == nil {
			break
		}
		next = r.End
	}
	if next != engine.Slots {
		return fmt.Errorf("slot %d would have no owner", next)
	}
	return nil
}

func (m *Map) add(a Addition) error {
	if a.Replaces != "" {
		return m.replace(a.Replaces, a.Node)
	}
	if m.Nodes = append(m.Nodes, a.Node); m.Group(a.Node.Group) == nil {
		m.Groups = append(m.Groups, Group{ID: a.Node.Group, InSync: []Member{a.Member}, Term: m.Version})
	}
	return nil
}

func (m *Map) replace(old string, n Node) error {
	g := m.GroupOf(old)
	if g == nil {
		return ErrOutdated
	}
	n.Group, g.InSync = g.ID, slices.Clone(g.InSync)
	*m.Node(old) = n
	if member := g.Member(old); member != nil {
		*member = Member{ID: n.ID, Origin: member.Origin} // The disk may yet come back.
		g.Epoch++
	}
	return nil
}

func (m *Map) remove(id string) error {
	switch g := m.GroupOf(id); {
	case g == nil:
		return errors.New("that node is not in the cluster")
	case g.Primary().ID != id:
		g.InSync = slices.DeleteFunc(slices.Clone(g.InSync), func(member Member) bool { return member.ID == id })
		g.Epoch++
	case len(m.NodesOf(g)) > 1:
		return errors.New("that node is a primary with replicas: fail over to one of them first")
	case len(m.SlotsOf(g.ID)) > 0 || m.MoveOf(g.ID) != nil:
		return errors.New("that node still has slots: move them away first")
	default:
		gone := g.ID
		m.Groups = slices.DeleteFunc(m.Groups, func(other Group) bool { return other.ID == gone })
	}
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n Node) bool { return n.ID == id })
	return nil
}

func (m *Map) describe(as Node) error {
	n := m.Node(as.ID)
	if n == nil {
		return ErrOutdated
	}
	if n.Down = as.Down; as.URL != "" {
		n.URL, n.Addr = as.URL, as.Addr
	}
	return nil
}

func (m *Map) regroup(to Group) error {
	g := m.Group(to.ID)
	if g == nil || g.Epoch != to.Epoch || len(to.InSync) == 0 {
		return ErrOutdated
	}
	if to.Primary() != g.Primary() { // Its move was between the old primary and another.
		g.Term, g.Succession = m.Version, to.Succession
		m.Moves = slices.DeleteFunc(m.Moves, func(move Move) bool { return move.From == g.ID || move.To == g.ID })
	}
	g.Epoch, g.InSync = g.Epoch+1, to.InSync
	return nil
}

func (m *Map) begin(move Move) error {
	switch {
	case move.From == move.To || m.Group(move.To) == nil || move.Len() <= 0:
		return errors.New("a move needs some slots, and another group to take them")
	case !slices.ContainsFunc(m.SlotsOf(move.From), func(s Slots) bool { return s.First <= move.First && move.End <= s.End }):
		return fmt.Errorf("slots %d to %d are not all that group's", move.First, move.End-1)
	case m.MoveOf(move.From) != nil || m.MoveOf(move.To) != nil:
		return errors.New("one of the two groups is in another move")
	}
	move.ID = m.Version
	m.Moves = append(m.Moves, move)
	return nil
}

func (m *Map) end(id uint64, flip bool) error {
	i := slices.IndexFunc(m.Moves, func(move Move) bool { return move.ID == id })
	if i < 0 {
		return ErrOutdated
	}
	if flip {
		m.give(m.Moves[i].Slots, m.Moves[i].To)
	}
	m.Moves = slices.Delete(m.Moves, i, i+1)
	return nil
}

// give keeps the ranges as few as can be.
func (m *Map) give(slots Slots, group string) {
	var ranges []Range
	add := func(first, end engine.Slot, group string) {
		if last := len(ranges) - 1; first < end && last >= 0 && ranges[last].Group == group {
			ranges[last].End = end
		} else if first < end {
			ranges = append(ranges, Range{Slots{first, end}, group})
		}
	}
	for _, r := range m.Ranges {
		add(r.First, min(r.End, slots.First), r.Group)
		add(max(r.First, slots.First), min(r.End, slots.End), group)
		add(max(r.First, slots.End), r.End, r.Group)
	}
	m.Ranges = ranges
}
