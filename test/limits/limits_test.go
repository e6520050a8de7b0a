//go:build linux

package limits

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// An excess is input past a limit.
type excess struct {
	row   string // the first cell of the limit's row in the docs
	flags string // of the node
	send  sender
	want  string // part of the answer
}

// A sender returns the node's last answer.
type sender func(t *testing.T, n *node) string

func TestLimits(t *testing.T) {
	docs, err := os.ReadFile("../../docs/limits.md")
	must(t, err)
	brink := build(t)
	for _, e := range slices.Concat(connectionLimits(), httpLimits(), commandLimits(), scriptLimits(), moduleLimits()) {
		t.Run(e.row, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(string(docs), "\n| "+e.row+" |") {
				t.Error("the docs have no such row")
			}
			if got := e.send(t, brink.start(t, strings.Fields(e.flags)...)); !strings.Contains(got, e.want) {
				t.Errorf("got %.300s\nwant %s", got, e.want)
			}
		})
	}
	t.Run("extreme numbers", func(t *testing.T) { tryExtremeNumbers(t, brink) })
}

// lines sends commands, of which all but the last must succeed.
func lines(all ...string) sender {
	return func(t *testing.T, n *node) (got string) {
		for _, line := range all {
			if strings.HasPrefix(got, "-") {
				t.Fatalf("before %.50s: %s", line, got)
			}
			got = n.do(line)
		}
		return got
	}
}

func call(args ...string) sender {
	return func(_ *testing.T, n *node) string { return n.call(args...) }
}

func raw(text string) sender { return func(_ *testing.T, n *node) string { return n.raw(text) } }

// times repeats a text, with the number of each turn in the place of any #.
func times(count int, text string) string {
	if !strings.Contains(text, "#") {
		return strings.Repeat(text, count)
	}
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

const megabyteKey = "setrange k 1048575 x"

func connectionLimits() []excess {
	stranger := func(text string) sender {
		return func(t *testing.T, n *node) string { return n.dial(t).raw(text) }
	}
	return []excess{
		{"Clients", "--maxclients 2", stranger(""), "max number of clients"},
		{"A request before login", "", stranger("*11\r\n"), "unauthenticated multibulk length"},
		{"A request before login", "", stranger("*1\r\n$16385\r\n"), "unauthenticated bulk length"},
		{"An inline command", "", raw(times(1<<20, "x")), "too big inline request"},
		{"An argument", "", raw("*1\r\n$536870913\r\n"), "invalid bulk length"},
		{"Arguments of a request", "", raw("*16777217\r\n"), "at most 16777216 arguments"},
		{"Requests that wait to run", "--client-query-buffer-limit 1mb", raw("*1\r\n$500000000\r\n" + times(4<<20, "x")), closed},
		{"Commands queued in a `MULTI`", "--client-query-buffer-limit 1mb", lines("multi", "set k "+times(600<<10, "x"), "set k "+times(600<<10, "x")), "client-query-buffer-limit"},
		{"One reply", "", lines(megabyteKey, "mget"+times(100_000, " k")), closed},
		{"One reply", "", lines("hset h f "+times(1<<20, "x"), "hmget h"+times(100_000, " f")), closed},
		{"One reply", "", lines("command docs" + times(100_000, " client")), closed},
		{"Replies that a client has not read", "", unreadReplies, "1000 replies"},
		{"Messages that a client has not read", "", unreadMessages, "0 receivers"},
		{"Buffers of all clients", "", raw("*1\r\n$500000000\r\n" + times(40<<20, "x")), closed},
		{"`BCAST` prefixes of a client", "", lines("client tracking on bcast" + times(1025, " prefix #:")), "1024"},
		{"Rules of a user", "", lines("acl setuser u" + times(5000, " ~#")), "at most 4096 rules"},
		{"A user's name", "", lines("acl setuser " + times(257, "u")), "256 bytes"},
	}
}

// unreadReplies asks for a gigabyte before it reads any.
func unreadReplies(_ *testing.T, n *node) string {
	n.do(megabyteKey)
	count := 1
	for n.raw(times(1000, "get k\r\n")); count < 1000; count++ {
		if _, err := n.in.Discard(len("$1048576\r\n\r\n") + 1<<20); err != nil {
			break
		}
	}
	return fmt.Sprint(count, " replies")
}

func unreadMessages(t *testing.T, n *node) string {
	n.login(t).do("subscribe c")
	got, message := "1", times(1<<20, "x")
	for i := 0; i < 1000 && got == "1"; i++ {
		got = n.call("publish", "c", message)
	}
	return got + " receivers"
}

func commandLimits() []excess {
	const tooOften, badCount, full = "named too often", "at most 1000000 elements", "-OOM"
	members, entries := "zadd z"+times(100_000, " # m#"), "xadd s 1-1"+times(100_000, " f# v")
	groups := strings.Split(times(1000, "xgroup create s g# 0 mkstream\n")+"ping", "\n")
	return []excess{
		{"A string", "", lines("setrange k 536870912 x"), "exceeds maximum allowed size"},
		{"A string", "", lines("setbit k 4294967296 1"), "out of range"},
		{"A string", "", lines("bitfield k set u8 4294967289 1"), "out of range"},
		{"Keys and values", "", lines("setrange k 536870911 x"), full},
		{"Keys and values", "", lines("setbit k 4294967295 1"), full},
		{"Keys and values", "", lines("bitfield k set u8 4294967288 1"), full},
		{"A negative count of random elements", "", lines("sadd s a", "srandmember s -9000000000000"), badCount},
		{"A negative count of random elements", "", lines("hset h a 1", "hrandfield h -1000001 withvalues"), badCount},
		{"A negative count of random elements", "", lines("zadd z 1 "+times(1<<20, "x"), "zrandmember z -1000000"), badCount},
		{"A key named again", "", lines(members, "zunionstore d 100000"+times(100_000, " z")), tooOften},
		{"A key named again", "", lines(members, "zintercard 100000"+times(100_000, " z")), tooOften},
		{"A key named again", "", lines(members, "zdiff 100001 z"+times(100_000, " z")), tooOften},
		{"A key named again", "", lines(entries, "xread streams"+times(100_000, " s")+times(100_000, " 0")), tooOften},
		{"A key named again", "", lines("pfadd p"+times(10_000, " #"), "pfcount"+times(500_000, " p")), tooOften},
		{"A key named again", "", lines("sadd s"+times(100_000, " m#"), "sunionstore d"+times(100_000, " s")), "100000"},
		{"An ID named again in `XCLAIM`", "", lines(entries, "xgroup create s g 0", "xclaim s g c 0"+times(100_000, " 1-1")+" force"), tooOften},
		{"IDs of `XDELEX` and `XACKDEL`", "", lines(append(groups, "xdelex s delref ids 100000"+times(100_000, " 1-1"))...), "fewer IDs"},
		{"Sources of `BITOP`", "", lines(megabyteKey, "bitop xor d"+times(100_000, " k")), "BITOP"},
		{"Strings of `LCS`", "", lines(megabyteKey, "lcs k k"), "LCS"},
		{"Strings of `LCS`", "", lines("setrange a 40000000 x", "set b x", "lcs a b"), `"x"`},
		{"A pattern of `SORT`", "", lines(members, "sort z by *"+times(1<<20, "x")), "at most 1024 bytes"},
		{"Values that `SORT` gets", "", lines(members, "sort z by nosort"+times(200, " get *")), "use LIMIT"},
		{"Values that `SORT` gets", "", lines("rpush l "+times(1<<20, "x"), "sort l alpha"+times(100_000, " get *")), "use LIMIT"},
		{"A polygon of `GEOSEARCH`", "", lines("geoadd g"+times(100_000, " 1.# 1.# m#"), "geosearch g bypolygon 90000"+times(30_000, " 0 0 0 9 9 0")), "fewer vertices"},
		{"A glob pattern", "", lines("keys *" + times(1025, "?")), "at most 1024 bytes"},
		{"A glob pattern", "", lines("scan 0 match " + times(1<<20, "*") + "x"), "at most 1024 bytes"},
		{"A glob pattern", "", lines("psubscribe [" + times(1<<20, "x") + "]"), "at most 1024 bytes"},
		{"A glob pattern", "", lines("set "+times(1000, "a")+" 1", "keys "+times(100, "a*")+"b"), "[]"},
	}
}
