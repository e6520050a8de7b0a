package consensus

import (
	"encoding/json"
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
	begin := topology.Change{Begin: &topology.Move{Slots: topology.Slots{End: 1}, From: "g", To: "h"}}
	first := apply("mine", begin)
	for range 100 {
		apply(topology.NewID(), topology.Change{})
	}
	if again := apply("mine", begin); again != first || first.Refusal != "" {
		t.Errorf("got %+v, and then %+v", first, again)
	}
	for _, id := range []string{"another's", ""} {
		if apply(id, begin).Refusal == "" {
			t.Errorf("the proposal %q was not refused", id)
		}
	}
}
