package topology_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

func member(id string) topology.Member { return topology.Member{ID: id, Boot: "boot", Origin: "disk"} }

// A log applies changes as Raft's state machine does.
type log struct {
	topology.State
	index uint64
}

func (l *log) apply(c topology.Change) error {
	l.index++
	next, err := l.Apply(c, l.index)
	if err == nil {
		l.State = next
	}
	return err
}

// twoGroups has the groups a and b, whose nodes 1 and 2 are in sync and whose node 3 is not.
func twoGroups(t rapid.TB) *log {
	m := &topology.Map{Cluster: "c"}
	for i, g := range []string{"a", "b"} {
		m.Groups = append(m.Groups, topology.Group{ID: g, InSync: []topology.Member{member(g + "1"), member(g + "2")}})
		m.Nodes = append(m.Nodes, topology.Node{ID: g + "1", Group: g}, topology.Node{ID: g + "2", Group: g}, topology.Node{ID: g + "3", Group: g})
		m.Ranges = append(m.Ranges, topology.Range{Slots: topology.Slots{First: engine.Slot(i * 8192), End: engine.Slot((i + 1) * 8192)}, Group: g})
	}
	l := new(log)
	if err := l.apply(topology.Change{Create: m}); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestMovesAgreeWithATableOfOwners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := twoGroups(t)
		var owners [engine.Slots]string
		for slot := range owners {
			owners[slot] = string(rune('a' + slot/8192))
		}
		for range 8 {
			before := l.Map
			text, _ := json.Marshal(before)
			r := rapid.SampledFrom(before.Ranges).Draw(t, "range")
			first := rapid.IntRange(int(r.First), int(r.End)-1).Draw(t, "first")
			move := topology.Move{From: r.Group, To: map[string]string{"a": "b", "b": "a"}[r.Group]}
			move.Slots = topology.Slots{First: engine.Slot(first), End: engine.Slot(rapid.IntRange(first+1, int(r.End)).Draw(t, "end"))}
			if err := l.apply(topology.Change{Begin: &move}); err != nil {
				t.Fatal(err)
			}
			end := topology.Change{Cancel: l.index}
			if rapid.Bool().Draw(t, "flips") {
				end = topology.Change{Flip: l.index}
				for slot := move.First; slot < move.End; slot++ {
					owners[slot] = move.To
				}
			}
			if first, second := l.apply(end), l.apply(end); first != nil || second == nil {
				t.Fatalf("ending a move gave %v, and again %v", first, second)
			}
			if again, _ := json.Marshal(before); string(again) != string(text) {
				t.Fatal("an earlier map has changed")
			}
		}
		runs := 0
		for slot, owner := range owners {
			if got := l.Map.Owner(engine.Slot(slot)).ID; got != owner {
				t.Fatalf("slot %d is %s's, want %s's", slot, got, owner)
			}
			runs += int(engine.OneIf(slot == 0 || owner != owners[slot-1]))
		}
		if len(l.Map.Ranges) != runs {
			t.Fatalf("%d ranges for %d runs", len(l.Map.Ranges), runs)
		}
	})
}

// The primary drops its replica just as that asks to be promoted.
func TestOfTwoChangesForOneEpochOnlyTheFirstIsMade(t *testing.T) {
	for _, order := range [][2]string{{"a1", "a2"}, {"a2", "a1"}} {
		l := twoGroups(t)
		g := l.Map.Group("a")
		first, second := l.apply(g.Succeed(member(order[0]), topology.Promoted)), l.apply(g.Succeed(member(order[1]), topology.Promoted))
		if got := l.Map.Group("a").InSync; first != nil || !errors.Is(second, topology.ErrOutdated) || len(got) != 1 || got[0].ID != order[0] {
			t.Errorf("got %v, then %v, and the set %v", first, second, got)
		}
	}
}

func TestOnlyANewPrimaryCancelsAMove(t *testing.T) {
	for primary, flips := range map[string]bool{"a1": true, "b1": true, "a2": false, "b2": false} {
		l := twoGroups(t)
		begin := l.apply(topology.Change{Begin: &topology.Move{Slots: topology.Slots{End: 10}, From: "a", To: "b"}})
		id := l.index
		if err := errors.Join(begin, l.apply(l.Map.GroupOf(primary).Succeed(member(primary), topology.Promoted))); err != nil {
			t.Fatal(err)
		}
		if err := l.apply(topology.Change{Flip: id}); (err == nil) != flips || (l.Map.Owner(0).ID == "b") != flips {
			t.Errorf("with %s alone in its set, the flip gave %v", primary, err)
		}
	}
}

func TestChangesThatWouldBreakTheMapAreRefused(t *testing.T) {
	for want, change := range map[string]topology.Change{
		"exists already":          {Create: &topology.Map{}},
		"in the cluster already":  {Add: &topology.Addition{Node: topology.Node{ID: "a3", Group: "b"}}},
		"primary with replicas":   {Remove: "a1"},
		"not in the cluster":      {Remove: "z"},
		"members of its own":      {Regroup: &topology.Group{ID: "a", InSync: []topology.Member{member("b1")}}},
		"not all that group's":    {Begin: &topology.Move{Slots: topology.Slots{First: 8000, End: 9000}, From: "a", To: "b"}},
		"another group to take t": {Begin: &topology.Move{Slots: topology.Slots{End: 1}, From: "a", To: "z"}},
	} {
		if err := twoGroups(t).apply(change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRevive(t *testing.T) {
	const store, cache = true, false
	running := func(id string, store bool, offset uint64) topology.Status {
		return topology.Status{Member: member(id), Store: store, Whole: true, Offset: offset}
	}
	restarted := func(id string, store bool, origin string) topology.Status {
		return topology.Status{Member: topology.Member{ID: id, Boot: "again", Origin: origin}, Store: store, Durable: store}
	}
	lax := restarted("a2", store, "disk")
	lax.Durable = false
	full := func(s topology.Status) topology.Status {
		s.Faulty = true
		return s
	}
	async := func(s topology.Status) topology.Status {
		s.Asynchronous = true
		return s
	}
	for name, c := range map[string]struct {
		heard []topology.Status
		want  string
	}{
		"no one answers":                         {nil, ""},
		"a replica can take over by itself":      {[]topology.Status{restarted("a1", store, "disk"), running("a2", store, 1)}, ""},
		"the primary is back with its disk":      {[]topology.Status{restarted("a1", store, "disk"), restarted("a2", store, "disk")}, "a1 restarted"},
		"only the replica has its disk":          {[]topology.Status{restarted("a1", store, "new"), restarted("a2", store, "disk")}, "a2 restarted"},
		"only the replica is back":               {[]topology.Status{restarted("a2", store, "disk")}, "a2 restarted"},
		"its disk may lack the last writes":      {[]topology.Status{lax}, ""},
		"and no other has more":                  {[]topology.Status{restarted("a1", store, "new"), lax}, "a2 restarted"},
		"no write waited for the replica":        {[]topology.Status{async(restarted("a2", store, "disk"))}, ""},
		"so even a full primary has more":        {[]topology.Status{async(full(running("a1", store, 1))), async(restarted("a2", store, "disk"))}, "a1 restarted"},
		"and that needs no replica":              {[]topology.Status{async(restarted("a1", store, "disk"))}, "a1 restarted"},
		"unless it has lost its disk":            {[]topology.Status{async(restarted("a1", store, "new")), async(restarted("a2", store, "disk"))}, "a2 restarted"},
		"a replica's disk is not full":           {[]topology.Status{full(running("a1", store, 1)), running("a2", store, 1)}, ""},
		"nor may one's that is out of reach be":  {[]topology.Status{full(restarted("a1", store, "disk"))}, ""},
		"every disk is full, but can be read":    {[]topology.Status{full(running("a1", store, 1)), full(running("a2", store, 1))}, "a1 restarted"},
		"the primary has been given room":        {[]topology.Status{restarted("a1", store, "disk"), full(running("a2", store, 1))}, "a1 restarted"},
		"the replica has been given room":        {[]topology.Status{full(running("a1", store, 1)), restarted("a2", store, "disk")}, "a2 restarted"},
		"a store has lost every disk in sync":    {[]topology.Status{restarted("a1", store, "new"), restarted("a2", store, "new"), running("a3", store, 1)}, ""},
		"a cache's member may still have it all": {[]topology.Status{restarted("a1", cache, "new"), running("a3", cache, 1)}, ""},
		"a cache has a copy that is not in sync": {[]topology.Status{restarted("a1", cache, "new"), restarted("a2", cache, "new"), running("a3", cache, 0)}, "a3 salvaged"},
		"a cache starts again with no data":      {[]topology.Status{restarted("a1", cache, "new"), restarted("a2", cache, "new")}, "a1 salvaged"},
	} {
		m, heard, got := twoGroups(t).Map, map[string]topology.Status{}, ""
		for _, status := range c.heard {
			heard[status.ID] = status
		}
		if change, needed := m.Revive(m.Group("a"), heard); needed {
			got = change.Regroup.Primary().ID + " " + string(change.Regroup.Succession)
			if !reflect.DeepEqual(change.Regroup.InSync, []topology.Member{heard[change.Regroup.Primary().ID].Member}) {
				t.Errorf("%s: the set is %v", name, change.Regroup.InSync)
			}
			revived, _ := topology.State{Map: m}.Apply(change, 2)
			if _, again := revived.Map.Revive(revived.Map.Group("a"), heard); again {
				t.Errorf("%s: the group is revived twice", name)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFullestIsAMembersDiskBeforeAStaleCopy(t *testing.T) {
	m := twoGroups(t).Map
	heard := map[string]topology.Status{
		"a2": {Member: topology.Member{ID: "a2", Boot: "again", Origin: "disk"}, Store: true},
		"a3": {Member: member("a3"), Store: true, Whole: true, Offset: 9},
	}
	if got := m.Fullest(m.Group("a"), heard).ID; got != "a2" {
		t.Errorf("got %s, want a2", got)
	}
}
