package linked

import (
	"regexp"
	"testing"
)

func TestInfoDescribesEachLink(t *testing.T) {
	owner, edge := startBriefPair(t)
	admin := owner.connect()
	shows := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(admin.do("info edge")) }
	eventually(t, "the link holds two keys", func() bool {
		defer edge.connect("get a", "get b").conn.Close()
		return shows(`edge0:addr=127.0.0.1:\d+,leased=1,idle_ms=\d+,keys=2,backlog_bytes=\d+`)
	})
	if trip, limit := edge.figure("upstream_round_trip_usec"), edge.figure("upstream_lag_limit_ms"); trip <= 0 || limit <= 0 {
		t.Errorf("the round trip is %d µs, and the limit %d ms", trip, limit)
	}
	edge.link.BlackHole()
	eventually(t, "the edge lags", func() bool { return edge.figure("upstream_lag_ms") > edge.figure("upstream_lag_limit_ms") })
	owner.awaitFigure("edges", 0)
	eventually(t, "the link has no lease", func() bool { return shows(`,leased=0,`) })
}

func TestPingDoesNotWaitForABlockedCall(t *testing.T) {
	everywhere(t, func(_ *testing.T, _, n *node, subprotocol string) {
		s := n.open(subprotocol)
		s.send(`['call',1,['blpop','empty',0]]`, `['ping',2]`)
		s.expect(`['ok',2]`)
	})
}
