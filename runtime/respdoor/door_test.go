package respdoor_test

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestInlineAndEmptyRequests(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Raw("\r\n*0\r\n*-1\r\nset k \"a b\"\nGET k\r\n")
	c.Receive("+OK", `"a b"`)
}

func TestMalformedRequestEndsOnlyItsConnection(t *testing.T) {
	node := nodetest.Start(t)
	c := nodetest.Dial(t, node)
	c.Raw("SET k 1\r\nBLPOP q 0.001\r\n*1\r\n+x\r\nSET k 2\r\n" + strings.Repeat("PING\r\n", 100_000))
	c.Receive("+OK", "nil*", "-ERR Protocol error: expected '$', got '+'")
	c.ExpectClosed()
	nodetest.Dial(t, node).Expect("GET k", `"1"`)
}

func TestHTTPRequestRunsNothing(t *testing.T) {
	node := nodetest.Start(t)
	for _, start := range []string{"POST / HTTP/1.1", "GET /k HTTP/1.0", "SET /k HTTP/1.1", "Host: localhost"} {
		c := nodetest.Dial(t, node)
		c.Raw(start + "\r\nSET k v\r\n\r\nSET k v\r\n")
		c.Receive("-ERR Protocol error: this is the RESP port...")
		c.ExpectClosed()
	}
	nodetest.Dial(t, node).Expect("DBSIZE", "0")
}

func TestStrangersMaySendLittle(t *testing.T) {
	node := nodetest.Start(t, "token sesame")
	big := "SET k " + strings.Repeat("x", 1<<20)
	stranger := nodetest.Dial(t, node)
	stranger.Raw(nodetest.Encode(t, big)[:100])
	stranger.Receive("-ERR Protocol error: unauthenticated bulk length")
	stranger.ExpectClosed()

	friend := nodetest.Dial(t, node)
	friend.Send("AUTH sesame", big, "STRLEN k")
	friend.Receive("+OK", "+OK", "1048576")
}

func TestCommandsThatCameWithTheHangUpAreRunAndAnswered(t *testing.T) {
	node := nodetest.Start(t)
	for i := range 200 {
		c := nodetest.Dial(t, node)
		if i%2 == 0 { // The connection then waits for input when both arrive.
			c.Expect("PING", "+PONG")
		}
		c.Raw("INCR n\r\n*2\r\n$4\r\nINCR")
		_ = c.CloseWrite()
		c.Receive(strconv.Itoa(i + 1))
		c.ExpectClosed()
	}
}

func TestPipelineWrittenWholeBeforeAnyReplyIsRead(t *testing.T) {
	const commands, size = 4000, 10 << 10
	c := nodetest.Dial(t, nodetest.Start(t))
	payload := func(i int) string { return strconv.Itoa(i) + strings.Repeat("x", size) }
	for i := range commands {
		c.Raw(fmt.Sprintf("*2\r\n$4\r\nECHO\r\n$%d\r\n%s\r\n", len(payload(i)), payload(i)))
	}
	_ = c.CloseWrite()
	for i := range commands {
		if got := c.Next().Text; got != payload(i) {
			t.Fatalf("reply %d is %.20q", i, got)
		}
	}
	c.ExpectClosed()
}

func TestClientThatNeverReadsIsHeldAndThenDropped(t *testing.T) {
	node := nodetest.Start(t, "client-query-buffer-limit 1mb")
	c, observer := nodetest.Dial(t, node), nodetest.Dial(t, node)
	c.Expect("SETRANGE big 1000000 x", "1000001")
	requests, err := strings.Repeat("GET big\r\nINCR runs\r\n", 1000), error(nil)
	for sent := 0; err == nil; sent += len(requests) {
		if sent > 100<<20 {
			t.Fatal("still connected")
		}
		_, err = io.WriteString(c, requests)
	}
	observer.Await("INFO clients", "...connected_clients:1\\r...")
	observer.Send("GET runs")
	if runs, _ := strconv.Atoi(observer.Next().Text); runs == 0 || runs > 50 {
		t.Errorf("%d replies of a megabyte were made", runs)
	}
}

func TestRequestsThatArriveWhileBlockedKeepTheirArguments(t *testing.T) {
	node := nodetest.Start(t)
	c, pusher := nodetest.Dial(t, node), nodetest.Dial(t, node)
	c.Send("BLPOP q 0", "ECHO parsed")
	pusher.Await("INFO clients", "...blocked_clients:1...")
	c.Send("SET k "+strings.Repeat("x", 16<<20), "STRLEN k")
	pusher.Await("CLIENT LIST FLAGS b", "... qbuf=16777... obl=0 ...")
	pusher.Expect("RPUSH q x", "1")
	c.Receive(`["q" "x"]`, `"parsed"`, "+OK", "16777216")
}

func TestBlockedClientThatHasJustGoneTakesNothing(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("only socket_linux.go tells of a hang-up without a read")
	}
	node := nodetest.Start(t)
	pusher := nodetest.Dial(t, node)
	for i := range 100 {
		c := nodetest.Dial(t, node)
		c.Send("PING", fmt.Sprintf("BLPOP q%d 0", i))
		c.Receive("+PONG")
		c.Close()
		pusher.Send(fmt.Sprintf("RPUSH q%d x", i), fmt.Sprintf("LLEN q%d", i))
		pusher.Receive("1", "1")
	}
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestIdleConnectionsAndDeclaredLengthsTakeLittleMemory(t *testing.T) {
	const connections = 100
	node := nodetest.Start(t)
	before := heapInUse()
	var all []*nodetest.Conn
	for range connections {
		all = append(all, nodetest.Dial(t, node))
		all[len(all)-1].Expect("GET k", "nil$")
	}
	if each := (heapInUse() - before) / connections; each > 16<<10 {
		t.Errorf("an idle connection and its client take %d bytes", each)
	}
	for _, c := range all {
		c.Raw("PING\r\n*2000000000\r\n$500000000\r\n")
		c.Receive("+PONG")
	}
	if each := (heapInUse() - before) / connections; each > 256<<10 {
		t.Errorf("a declared length takes %d bytes", each)
	}
}

func TestGetAndSetAllocateNothing(t *testing.T) {
	const pairs = 500
	c := nodetest.Dial(t, nodetest.Start(t))
	batch := []byte(strings.Repeat(nodetest.Encode(t, "SET k value", "GET k"), pairs))
	replies := make([]byte, pairs*len("+OK\r\n$5\r\nvalue\r\n"))
	allocations := testing.AllocsPerRun(200, func() {
		_, _ = c.Write(batch)
		if _, err := io.ReadFull(c, replies); err != nil {
			t.Fatal(err)
		}
	})
	// Not zero, because under the race detector a pool drops some of what it is given.
	if allocations > pairs/50 {
		t.Errorf("%v allocations for %d commands", allocations, 2*pairs)
	}
}
