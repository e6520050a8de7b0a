package linked

import (
	"fmt"
	"strings"
	"testing"
)

func TestFollow(t *testing.T) {
	everywhere(t, func(_ *testing.T, owner, n *node, subprotocol string) {
		writer, s := owner.connect("xadd s 1-1 f a", "xadd s 1-2 f b", "set text v"), n.open(subprotocol)
		s.send(`['follow',1,'s','1-1']`)
		s.expect(`['ok',1,null]`, `['entry',1,'1-2',['f','b'],'...`)
		n.connect("xadd s 1-3 f c g 7")
		s.expect(`['entry',1,'1-3',['f','c','g','7'],'...`)

		writer.send("multi", "xadd s 1-4 f d", "xadd s maxlen 1 1-5 f e", "exec")
		s.expect(`['gap',1,'1-5']`, `['entry',1,'1-5',...`)

		owner.connect("del s", "xadd s 1-1 f anew")
		s.expect(`['gap',1,'1-1',true]`, `['entry',1,'1-1',['f','anew'],...`)

		s.send(`['follow',1,'s',0]`, `['cancel',7]`)
		s.expect(`['err',1,'ERR the ID 1 is in use...`)
		s.send(`['cancel',1]`, `['follow',2,'s','$']`)
		s.expect(`['ok',2,null,'1-1','...`)
		owner.connect("xadd s 2-1 f z")
		s.expect(`['entry',2,'2-1',...`)

		s.send(`['follow',3,'s','soon']`, `['follow',4,'s',0,'?']`, `['follow',5,'text',0]`)
		s.expect(`['err',3,'ERR Invalid stream ID...`, `['err',4,'ERR the position...`, `['err',5,'WRONGTYPE...`)
		s.send(`['follow',6,'later','$']`)
		s.expect(`['ok',6,null,'0-0','0']`)
		owner.connect("xadd later 1-1 f v")
		s.expect(`['entry',6,'1-1',...`)

		s.send(`['cancel',2]`, `['cancel',6]`)
		owner.awaitFigure("followed_streams", 0)
	})
}

func TestFollowResumesOnlyInTheSameHistory(t *testing.T) {
	owner, edge := startPair(t)
	writer, s := owner.connect("xadd s 105-0 f v"), owner.open("brink.v1")
	s.send(`['follow',1,'s',0]`)
	s.expect(`['ok',1,null]`)
	entry := s.read()
	position := entry[strings.LastIndex(entry, ",")+1:]

	writer.do("xadd s 106-0 f v")
	s = edge.open("brink.v1")
	s.send(`['follow',1,'s','105-0',` + position)
	s.expect(`['ok',1,null]`, `['entry',1,'106-0',...`)

	owner.connect("del s", "xadd s 103-0 f v", "xadd s 107-0 f v")
	s = edge.open("brink.v1")
	s.send(`['follow',1,'s','105-0',` + position)
	s.expect(`['ok',1,null]`, `['gap',1,'103-0',true]`, `['entry',1,'103-0',...`, `['entry',1,'107-0',...`)
	s.send(`['follow',2,'s','105-0']`)
	s.expect(`['ok',2,null]`, `['entry',2,'107-0',...`)
}

func TestStreamIsMirroredOnce(t *testing.T) {
	owner, edge := startPair(t)
	var followers []*socket
	for range 10 {
		s := edge.open("brink.v1")
		s.send(`['follow',1,'s','$']`)
		s.expect(`['ok',1,...`)
		followers = append(followers, s)
	}
	writer, requests := owner.connect(), edge.figure("upstream_requests")
	for i := 1; i <= 20; i++ {
		writer.do(fmt.Sprint("xadd s 1-", i, " f v"))
		for _, s := range followers {
			s.expect(fmt.Sprint(`['entry',1,'1-`, i, `',...`))
		}
	}
	edge.expectFigure("upstream_requests", requests)
}

func TestFollowersMissNothingAcrossBreaksAndPauses(t *testing.T) {
	owner, edge := startPair(t)
	const entries = 400
	far, writer, value := edge.startEdge(), owner.connect(), strings.Repeat("v", 25_000)
	var followers []*socket
	for i := 1; i <= entries; i++ {
		writer.do(fmt.Sprint("xadd s 1-", i, " f ", value))
		if i%150 == 1 {
			s := far.open("brink.v1")
			s.send(`['follow',1,'s',0]`)
			followers = append(followers, s)
			edge.link.Mend()
		}
	}
	far.awaitLink()
	for _, s := range followers {
		s.expect(`['ok',1,null]`)
		for i := 1; i <= entries; i++ {
			s.expect(fmt.Sprint(`['entry',1,'1-`, i, `',...`))
		}
		s.expectQuiet()
	}
}

func TestFeedsCarryOnWithARestartedOwner(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("xadd s 5-1 f v", "set k old")
	follower, watcher := edge.open("brink.v1"), edge.open("brink.v1")
	follower.send(`['follow',1,'s',0]`)
	follower.expect(`['ok',1,null]`, `['entry',1,'5-1',...`)
	watcher.send(`['watch',1,['get','k']]`)
	watcher.expect(`['ok',1,null]`, `['value',1,'old']`)

	successor := startOwner(t)
	successor.connect("xadd s 1-1 f v")
	edge.link.Retarget(successor.HTTPAddr())
	owner.Close()
	follower.expect(`['gap',1,'1-1',true]`, `['entry',1,'1-1',...`)
	watcher.expect(`['value',1,null]`)
}

func TestWatchPushesEachNewResult(t *testing.T) {
	everywhere(t, func(_ *testing.T, owner, n *node, subprotocol string) {
		writer, watchers := owner.connect(), []*socket{n.open(subprotocol), n.open(subprotocol)}
		expect := func(frames ...string) {
			for _, s := range watchers {
				s.expect(frames...)
			}
		}
		for _, s := range watchers {
			s.send(`['watch',1,['ZRANGE','board',0,0,'REV','WITHSCORES']]`)
		}
		expect(`['ok',1,null]`, `['value',1,[]]`)
		writer.do("zadd board 5.5 ada")
		expect(`['value',1,[['ada',5.5]]]`)
		owner.awaitFigure("cmdstat_zrange", 2)
		writer.do("zadd board 1 bob")
		writer.do("pexpire board 1")
		expect(`['value',1,[]]`)
		writer.do("set board text")
		expect(`['err',1,'WRONGTYPE...`)

		s := watchers[0]
		s.send(`['watch',1,['del','k']]`, `['watch',2,['dbsize']]`, `['watch',3,['get']]`)
		s.expect(`['err',1,'ERR only a command that reads...`, `['err',2,'ERR only a command that reads...`, `['err',3,'ERR wrong number...`)
		owner.awaitFigure("watched_commands", 0)
	})
}

func TestSlowWatcherGetsTheLatest(t *testing.T) {
	t.Parallel()
	const changes = 300
	owner := startOwner(t)
	writer, s := owner.connect("set k "+strings.Repeat("0", 500_000)), owner.open("brink.v1")
	s.send(`['watch',1,['get','k']]`)
	s.expect(`['ok',1,null]`)
	for i := range changes {
		writer.do(fmt.Sprintf("setrange k 0 %03d", i+1))
	}
	for got := 1; !strings.HasPrefix(s.read(), fmt.Sprint(`['value',1,'`, changes)); got++ {
		if got > changes/4 {
			t.Fatalf("got %d values", got)
		}
	}
}

func TestWatchEndsWithTheLease(t *testing.T) {
	_, edge := startPair(t, "max-staleness 1s")
	s := edge.open("brink.v1")
	eventually(t, "it has begun under a lease", func() bool {
		s.send(`['watch',1,['get','k']]`)
		return s.read() == `['ok',1,null]`
	})
	s.expect(`['value',1,null]`)
	edge.link.BlackHole()
	s.expect(`['err',1,'STALE...`)
}
