package linked

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// openTracking returns a socket that tracks what it reads.
func (n *node) openTracking(subprotocol string) *socket {
	n.t.Helper()
	s := n.open(subprotocol)
	s.send(`['call',1,['client','tracking','on']]`)
	s.expect(`['ok',1,'OK']`)
	return s
}

// until reads up to a frame with a prefix, and returns those before it and the rest of that one.
func (s *socket) until(prefix string) (before []string, rest string) {
	for {
		frame := s.read()
		if rest, found := strings.CutPrefix(frame, prefix); found {
			return before, rest
		}
		before = append(before, frame)
	}
}

func (s *socket) lease() (millis int) {
	s.t.Helper()
	s.send(`['lease',9]`)
	_, rest := s.until(`['ok',9,`)
	return must(strconv.Atoi(strings.TrimSuffix(rest, "]")))(s.t)
}

func TestLeaseComesBehindInvalidationsAndAheadOfWaitingCalls(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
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
	owner, edge := startBriefPair(t)
	writer := owner.connect("waitedges 0")
	edge.connect("waitedges 0")
	for i, n := range []*node{owner, edge} {
		eventually(t, "an answer ends the wait before the lease does", func() bool {
			s, end := n.openTracking(subprotocols[i]), time.Time{}
			renew := func() {
				asked := time.Now()
				end = asked.Add(time.Duration(s.lease()) * time.Millisecond)
			}
			expectWait := func(timeout string) {
				if writer.do("waitedges "+timeout) == "+OK" && time.Now().Before(end) {
					t.Fatal("WAITEDGES did not wait for a near cache")
				}
			}
			s.send(`['call',2,['get','login']]`)
			s.until(`['ok',2,`)
			renew()
			writer.do("incr login")
			expectWait("50")

			waited := make(chan error, 1)
			go func() { waited <- owner.Do(t.Context(), "WAITEDGES", 0).Err() }()
			for invalidated := false; len(waited) == 0; time.Sleep(time.Millisecond) {
				s.send(`['ping',3]`)
				frames, _ := s.until(`['ok',3]`)
				for _, frame := range frames {
					number, asks := strings.CutPrefix(frame, `['sync',`)
					if invalidated = invalidated || matches(frame, `['push',0,['invalidate',...`); asks && !invalidated {
						t.Fatal("a sync came before the invalidation")
					} else if asks {
						s.send(`['synced',` + number)
					}
				}
			}
			must(0, <-waited)(t)
			early := time.Now().Before(end)

			renew()
			_ = s.ws.CloseNow() // It may go on serving.
			expectWait("50")
			expectWait("0")
			return early
		})
	}
}

func TestWriteIsAnsweredWithItsInvalidation(t *testing.T) {
	_, edge := startPair(t)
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
