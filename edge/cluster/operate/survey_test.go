package operate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/cluster/topology"
)

func TestFullDiskIsAProblem(t *testing.T) {
	member := topology.Member{ID: "n"}
	s := Survey{
		Map:   &topology.Map{Nodes: []topology.Node{{ID: "n", Group: "g"}}, Groups: []topology.Group{{ID: "g", InSync: []topology.Member{member}}}},
		Heard: map[string]topology.Status{"n": {Member: member, Whole: true, Serving: true, Leader: "n", Faulty: true}},
	}
	if got := fmt.Sprint(s.Problems()); !strings.Contains(got, "disk is full") {
		t.Errorf("got %s", got)
	}
}
