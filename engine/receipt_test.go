package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// A till is an engine that is sent writes with tickets.
type till struct {
	*enginetest.Harness
	t *testing.T
}

func newTill(t *testing.T) till { return till{enginetest.New(t), t} }

func (o till) ticket(sequence uint64) engine.Ticket {
	return engine.Ticket{Session: "edge", Sequence: sequence, Floor: 1, Mark: o.Engine.Mark()}
}

func again(ticket engine.Ticket) engine.Ticket {
	ticket.Resend = true
	return ticket
}

// expect runs a command, or several with semicolons between as a MULTI, and compares the start of its reply.
func (o till) expect(ticket engine.Ticket, line, want string) {
	o.t.Helper()
	var calls []engine.Call
	for command := range strings.SplitSeq(line, ";") {
		calls = append(calls, *o.Call(command))
	}
	if ticket.Session != "" {
		calls[0].Ticket = &ticket
	}
	var out resp.Writer
	if len(calls) == 1 {
		o.Client.Run(&calls[0], &out)
	} else {
		o.Client.RunAll(calls, &out)
	}
	if got := enginetest.Decode(o.t, out.Buffer).String(); !strings.HasPrefix(got, want) {
		o.t.Errorf("%.60s with %+v: got %.200s, want %s", line, ticket, got, want)
	}
}

func (o till) plain(line, want string) {
	o.t.Helper()
	o.expect(engine.Ticket{}, line, want)
}

func (o till) pass(d time.Duration) {
	o.Now = o.Now.Add(d)
	for janitor := o.Engine.NewJanitor(); janitor.Step(); {
	}
}

// copyTo copies slots of space 0, and calls meanwhile before the last piece.
func (o till) copyTo(target till, first, end engine.Slot, meanwhile func()) {
	copying := o.Engine.NewCopy(engine.Selection{Spaces: []int{0}, First: first, End: end})
	defer copying.Close()
	replay := func(piece engine.Effects, err error) {
		if err == nil {
			err = target.Client.Replay(piece)
		}
		if err != nil {
			o.t.Fatal(err)
		}
	}
	for complete := false; !complete; {
		piece, done, err := copying.Next()
		replay(piece, err)
		complete = done
	}
	meanwhile()
	replay(copying.Cut(func(engine.Position) {}))
}

func TestRepeatGetsTheFirstReply(t *testing.T) {
	for line, want := range map[string]string{
		"incr n":                         "1",
		"incr n; incr other; lpop n":     "[1 1 -WRONGTYPE",
		"zincrby z 1.5 m":                `"1.5"`,
		"mset n 1 other 2":               "+OK",
		"flushall":                       "+OK",
		"flushdb; dbsize":                "[+OK 0]",
		"incrby n x":                     "-ERR value is not",
		"rpush l a b; blpop l 0; llen l": `[2 ["l" "a"] 1]`,
	} {
		o := newTill(t)
		ticket := o.ticket(1)
		o.expect(ticket, line, want)
		o.plain("flushall", "+OK")
		o.plain("set witness 1", "+OK")
		o.expect(again(ticket), line, want)
		o.expect(ticket, line, want)
		o.plain("keys *", `["witness"]`)
	}
}

func TestReceiptsBelongToTheirUser(t *testing.T) {
	o := newTill(t)
	ticket := o.ticket(1)
	o.expect(ticket, "incr n", "1")
	o.Client.SetRights(&engine.Rights{Identity: engine.Identity{User: "bob"}})
	o.expect(ticket, "incr n", "2")
}

func TestNothingRunsBelowTheFloor(t *testing.T) {
	o := newTill(t)
	first, later := o.ticket(1), o.ticket(2)
	o.expect(again(first), "incr n", "1")
	later.Floor = 2
	o.expect(later, "incr n", "2")
	o.expect(first, "incr n", "-UNKNOWN")

	size := o.Engine.ReceiptMemory()
	for ; later.Sequence < 1000; later.Floor = later.Sequence {
		later.Sequence++
		o.expect(later, "set n 1", "+OK")
	}
	if now := o.Engine.ReceiptMemory(); now > 2*size {
		t.Errorf("receipts grew from %d to %d bytes", size, now)
	}
}

func TestResendRunsOnlyIfNoReceiptCanBeLost(t *testing.T) {
	for name, lose := range map[string]func(till) till{
		"empty restart": func(till) till { return newTill(t) },
		"failover":      func(o till) till { o.Client.MayHaveLostWritesIn(0); return o },
		"forgetting":    func(o till) till { o.Client.ForgetReceipts(0, engine.Slots); return o },
		"idle session": func(o till) till {
			o.expect(o.ticket(2), "set n 0", "+OK")
			if o.pass(engine.SessionRetention); o.Engine.ReceiptMemory() != 0 {
				t.Error("an idle session was kept")
			}
			return o
		},
	} {
		for _, moved := range []bool{false, true} {
			t.Run(fmt.Sprint(name, moved), func(t *testing.T) {
				o := newTill(t)
				old := o.ticket(1)
				o = lose(o)
				o.Now = o.Now.Add(-time.Hour)
				fresh := o.ticket(3)
				if moved {
					target := newTill(t)
					o.copyTo(target, 0, engine.Slots, func() {})
					o = target
				}
				o.expect(again(old), "incr n", "-UNKNOWN")
				o.expect(again(fresh), "incr n", "1")
			})
		}
	}
}

func TestLateOriginalOfAForgottenSessionDoesNotRun(t *testing.T) {
	o := newTill(t)
	ticket := o.ticket(1)
	o.expect(again(ticket), "incr n", "1")
	o.pass(engine.SessionRetention)
	o.expect(ticket, "incr n", "-UNKNOWN")
}

func TestReceiptsTravelWithTheirSlot(t *testing.T) {
	source, target := newTill(t), newTill(t)
	slot := engine.SlotOf([]byte("n"))
	before, during, unsent, elsewhere, early := source.ticket(1), source.ticket(2), source.ticket(3), source.ticket(4), target.ticket(5)
	source.expect(before, "incr n", "1")
	source.expect(elsewhere, "incr other", "1")
	source.copyTo(target, slot, slot+1, func() {
		source.expect(during, "incr n", "2")
		source.Client.ForgetReceipts(slot-1, slot)
		source.Client.ForgetReceipts(slot+1, slot+2)
	})
	source.Client.ForgetReceipts(slot, slot+1)

	target.expect(again(before), "incr n", "1")
	target.expect(again(during), "incr n", "2")
	target.expect(again(unsent), "incr n", "3")
	target.expect(again(elsewhere), "incr other", "-UNKNOWN")
	target.expect(again(early), "incr n", "-UNKNOWN")
	target.expect(again(target.ticket(6)), "incr n", "4")
	source.expect(again(before), "incr n", "-UNKNOWN")
	source.expect(again(elsewhere), "incr other", "1")
}

// A mirror replays each batch at once.
type mirror struct{ till }

func (m mirror) Committed(batch engine.Batch) {
	if err := m.Client.Replay(batch.Effects); err != nil {
		m.t.Error(err)
	}
}

func TestReplicaFollowsReceipts(t *testing.T) {
	primary, replica := newTill(t), newTill(t)
	primary.Engine.Log().Subscribe(mirror{replica})
	ran, unsent, lost := primary.ticket(1), primary.ticket(2), primary.ticket(3)
	primary.expect(ran, "incr n", "1")
	replica.expect(again(ran), "incr n", "1")
	replica.expect(again(unsent), "incr n", "2")
	primary.Client.MayHaveLostWritesIn(0)
	replica.expect(again(ran), "incr n", "1")
	replica.expect(again(lost), "incr n", "-UNKNOWN")
	primary.Client.ForgetReceipts(0, engine.Slots)
	replica.expect(again(ran), "incr n", "-UNKNOWN")
}

func TestWriteThatWasTurnedAwayCanBeSentAgain(t *testing.T) {
	o := newTill(t)
	ran, refused, keyless := o.ticket(1), o.ticket(2), o.ticket(3)
	o.expect(ran, "incr n", "1")
	o.Engine.Space(0).RefuseWrites("MISCONF no disk")
	o.expect(again(ran), "incr n", "1")
	o.expect(refused, "incr n", "-MISCONF")
	o.expect(keyless, "flushdb", "-MISCONF")
	o.Engine.Space(0).RefuseWrites("")

	away := new(engine.Placement)
	away.Set(0, engine.Slots, engine.Elsewhere)
	o.Engine.Place(away)
	o.expect(again(ran), "incr n", "-TRYAGAIN")
	o.expect(again(keyless), "flushdb", "-TRYAGAIN")
	o.Engine.Place(nil)
	o.expect(again(refused), "incr n", "2")
	o.expect(again(keyless), "flushdb", "+OK")
	o.plain("dbsize", "0")
}

func TestReceiptOutranksABrokenWatch(t *testing.T) {
	o := newTill(t)
	ran := o.ticket(1)
	o.expect(ran, "incr n; incr n", "[1 2]")
	o.Client.BreakWatch()
	o.expect(again(ran), "incr n; incr n", "[1 2]")
	o.Client.BreakWatch()
	o.expect(again(o.ticket(2)), "incr n; incr n", "nil")
}

func TestIdempotencyKeyHoldsForItsTimeAndItsRequest(t *testing.T) {
	o := newTill(t)
	key := engine.Ticket{Session: "order-1", Sequence: 1, Digest: 7}
	o.expect(key, "incr n", "1")
	o.expect(engine.Ticket{Session: "order-1", Sequence: 1, Digest: 8}, "decr other", "-"+string(engine.ErrKeyReused))
	o.expect(engine.Ticket{Session: "order-1", Sequence: 1, Digest: 9}, "decr a; decr b", "-"+string(engine.ErrKeyReused))
	o.pass(engine.KeyRetention - time.Millisecond)
	o.expect(key, "incr n", "1")
	o.Now = o.Now.Add(time.Millisecond)
	o.expect(key, "incr n", "2")
}

func TestReceiptsAreBounded(t *testing.T) {
	o := newTill(t)
	o.Engine.SetLimits(engine.Limits{Shared: 64 << 20, Spaces: make([]engine.SpaceLimits, enginetest.Spaces)})
	o.plain("setrange big 2000000 x", "2000001")
	large := o.ticket(1)
	o.expect(large, "getdel big", `"`)
	o.expect(again(large), "getdel big", "-UNKNOWN")

	const limit = 64 << 20 / 8
	key := engine.Ticket{Session: "first", Sequence: 1, Digest: 1}
	o.expect(key, "incr n", "1")
	for i := range 2000 {
		set := o.Call("set k v")
		set.Ticket = &engine.Ticket{Session: fmt.Sprintf("%010000d", i), Sequence: 1, Digest: 1}
		o.Client.Run(set, engine.Discard)
	}
	if size := o.Engine.ReceiptMemory(); size > limit*101/100 {
		t.Errorf("receipts take %d bytes", size)
	}
	o.expect(key, "incr n", "1")
	key.Session = "another"
	o.expect(key, "set k v", "-TRYAGAIN")
	o.expect(o.ticket(2), "set k v", "+OK")
	o.pass(engine.KeyRetention)
	o.expect(key, "set k v", "+OK")
}

func TestOneUserLeavesRoomForOthersIdempotencyKeys(t *testing.T) {
	o := newTill(t)
	o.Engine.SetLimits(engine.Limits{Shared: 64 << 20, Spaces: make([]engine.SpaceLimits, enginetest.Spaces)})
	tries := func(user string, count int) (ran int) {
		o.Client.SetRights(&engine.Rights{Identity: engine.Identity{User: user}})
		for i := range count {
			var out resp.Writer
			set := o.Call("set k v")
			set.Ticket = &engine.Ticket{Session: fmt.Sprintf("%010000d", i), Sequence: 1, Digest: 1}
			o.Client.Run(set, &out)
			ran += int(engine.OneIf(string(out.Buffer) == "+OK\r\n"))
		}
		return ran
	}
	greedy := tries("greedy", 1000)
	if size := o.Engine.ReceiptMemory(); greedy == 0 || size > 64<<20/8/2*101/100 {
		t.Errorf("one user's %d keys take %d bytes", greedy, size)
	}
	// There are three, in case one is counted with the first.
	if others := tries("a", 10) + tries("b", 10) + tries("c", 10); others < 10 {
		t.Errorf("other users got %d keys", others)
	}
	o.pass(engine.KeyRetention)
	if later := tries("greedy", 1000); later != greedy {
		t.Errorf("the user got %d keys at first, and %d once those had expired", greedy, later)
	}
}

func TestFullCacheMakesRoomForReceipts(t *testing.T) {
	const limit, size = 64 << 20, 1000
	c := newCache(t, engine.AllKeysLFU)
	c.limits.Shared = limit
	c.Engine.SetLimits(c.limits)
	for i := range limit / size {
		set := c.Call(fmt.Sprintf("setrange %d %d x", i, size))
		set.Ticket = &engine.Ticket{Session: strconv.Itoa(i), Sequence: 1, Digest: 1}
		c.Client.Run(set, engine.Discard)
		if c.do("setrange %d %d x", i, size); i%100 == 0 {
			c.Engine.ChargeWaste(9 << 20) // This uses up what is not charged.
		}
	}
	if data, receipts := c.Engine.UsedMemory(), c.Engine.ReceiptMemory(); receipts < limit/10 || data+receipts > limit {
		t.Errorf("the data takes %d bytes, and the receipts %d", data, receipts)
	}
}

func BenchmarkTicketedSet(b *testing.B) {
	h := enginetest.New(b)
	calls := make([]engine.Call, 10_000)
	for i := range calls {
		calls[i] = *h.Call(fmt.Sprintf("set key:%d value", i))
	}
	const inFlight = 20_000
	ticket := engine.Ticket{Session: "0123456789abcdef", Sequence: inFlight, Mark: h.Engine.Mark()}
	for b.Loop() {
		ticket.Sequence++
		ticket.Floor++
		call := calls[ticket.Sequence%uint64(len(calls))]
		call.Ticket = &ticket
		h.Client.Run(&call, engine.Discard)
	}
}
