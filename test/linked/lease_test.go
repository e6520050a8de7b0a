package linked

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// openTracking returns a socket that tracks what it reads.
func (n *node) openTracking(subprotocol string) *socket {
	n.t.Helper()
	s := n.open(subprotocol)
	s.send(`['call',1,['client','tracking','on']]`)
	s.expect(`['ok',1,'OK']`)
	return s
}

// lastNumber reads a frame that is a prefix and a number.
func (s *socket) lastNumber(prefix string) int {
	s.t.Helper()
	return must(strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(s.read(), prefix), "]")))(s.t)
}

func (s *socket) lease() (millis int) {
	s.t.Helper()
	s.send(`['lease',9]`)
	return s.lastNumber(`['ok',9,`)
}

func TestLeaseComesBehindInvalidationsAndAheadOfWaitingCalls(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, patient)
	writer := owner.connect()
	for _, subprotocol := range subprotocols {
		s := owner.openTracking(subprotocol)
		for range 100 {
			s.send(`['call',2,['exists','k']]`)
			s.expect(`['ok',2,...`)
			writer.do("incr k")
			s.send(`['lease',3]`)
			s.expect(`['push',0,['invalidate',['k']]]`, `['ok',3,3600000]`)
		}
		s.send(`['call',4,['blpop','nothing',0]]`, `['call',5,['ping']]`, `['synced',1]`, `['lease',6]`)
		s.expect(`['ok',6,3600000]`)
	}
}

func TestLeaseAtAnEdgeIsWhatIsLeftOfItsOwn(t *testing.T) {
	_, edge := startPair(t, "max-staleness 500ms")
	s := edge.open("brink.v1")
	eventually(t, "there is a lease", func() bool {
		millis := s.lease()
		if millis >= 500 {
			t.Fatalf("a lease of %d ms ignores the edge's age", millis)
		}
		return millis > 0
	})
	edge.link.BlackHole()
	eventually(t, "there is no lease", func() bool { return s.lease() == 0 })
}

func TestWaitEdgesCoversNearCaches(t *testing.T) {
	owner, edge := startPair(t)
	writer := owner.connect("waitedges 0")
	edge.connect("waitedges 0")
	for i, n := range []*node{owner, edge} {
		s := n.openTracking(subprotocols[i])
		s.send(`['call',2,['get','login']]`)
		s.expect(`['ok',2,null]`)
		eventually(t, "there is a lease", func() bool { return s.lease() > 1000 })
		writer.do("set login x")
		writer.expect("waitedges 50", "-ERR WAITEDGES timed out...")
		s.expect(`['push',0,['invalidate',['login']]]`, `['sync',...`)

		writer.do("del login")
		writer.send("waitedges 500")
		s.send(fmt.Sprintf(`['synced',%d]`, s.lastNumber(`['sync',`)))
		writer.expectNext("+OK")

		s.lease()
		_ = s.ws.CloseNow() // It may go on serving.
		writer.expect("waitedges 50", "-ERR WAITEDGES timed out...")
		writer.expect("waitedges 0", "+OK")
	}
}

func TestWriteIsAnsweredWithItsInvalidation(t *testing.T) {
	_, edge := startPatientPair(t)
	s := edge.openTracking("brink.v1")
	for range 300 {
		s.send(`['call',2,['exists','k']]`)
		s.expect(`['ok',2,...`)
		s.send(`['call',3,['incr','k']]`)
		if strings.HasPrefix(s.read(), `['ok',3,`) && len(s.frames) == 0 {
			t.Fatal("the reply came in an earlier message than the invalidation")
		}
		s.read()
	}
}
