package cluster

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

func TestSurveyDoesNotUndoANewAddress(t *testing.T) {
	member := topology.Member{ID: "n"}
	surveyed := &topology.Map{
		Nodes:  []topology.Node{{ID: "n", URL: "ws://old", Addr: "old:1", Group: "g", Down: true}},
		Groups: []topology.Group{{ID: "g", InSync: []topology.Member{member}}},
		Ranges: []topology.Range{{Slots: topology.Slots{End: engine.Slots}, Group: "g"}},
	}
	changes := repairs(surveyed, map[string]topology.Status{"n": {Member: member}}, map[string]time.Time{}, time.Now())
	announced := topology.Change{Describe: &topology.Node{ID: "n", URL: "ws://new", Addr: "new:2", Down: true}}
	state := topology.State{Map: surveyed}
	for i, change := range append([]topology.Change{announced}, changes...) {
		var err error
		if state, err = state.Apply(change, uint64(i+1)); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := *state.Map.Node("n"), (topology.Node{ID: "n", URL: "ws://new", Addr: "new:2", Group: "g"}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
