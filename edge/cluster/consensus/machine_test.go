package consensus

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

func TestSecondTryOfAProposalGetsTheFirstOutcome(t *testing.T) {
	m, index := &machine{onChange: func() {}}, uint64(0)
	apply := func(id string, change topology.Change) Outcome {
		data, _ := json.Marshal(entry{change, id})
		index++
		return m.Apply(&raft.Log{Index: index, Data: data}).(Outcome)
	}
	apply("", topology.Change{Create: &topology.Map{
		Nodes:  []topology.Node{{ID: "a", Group: "g"}, {ID: "b", Group: "h"}},
		Groups: []topology.Group{{ID: "g", InSync: []topology.Member{{ID: "a"}}}, {ID: "h", InSync: []topology.Member{{ID: "b"}}}},
		Ranges: []topology.Range{{Slots: topology.Slots{End: engine.Slots}, Group: "g"}},
	}})
	for range keptReceipts {
		apply(topology.NewID(), topology.Change{})
	}
	begin := topology.Change{Begin: &topology.Move{Slots: topology.Slots{End: 1}, From: "g", To: "h"}}
	firsts := map[string]Outcome{"made": apply("made", begin), "refused": apply("refused", begin)}
	if firsts["made"].Refusal != "" || firsts["refused"].Refusal == "" || apply("", begin).Refusal == "" {
		t.Fatalf("of three proposals for one move, the first two got %+v", firsts)
	}
	apply("", topology.Change{Cancel: firsts["made"].Index})

	saved, _ := json.Marshal(m.current())
	m = &machine{onChange: func() {}}
	if err := m.Restore(io.NopCloser(bytes.NewReader(saved))); err != nil {
		t.Fatal(err)
	}
	for id, first := range firsts {
		if again := apply(id, begin); again.Index != first.Index || again.Refusal != first.Refusal || len(again.Map.Moves) > 0 {
			t.Errorf("%s: got %+v, and then %+v with the moves %v", id, first, again, again.Map.Moves)
		}
	}
	if kept := len(m.current().Receipts); kept != keptReceipts {
		t.Errorf("%d receipts are kept", kept)
	}
}
