package quota

import (
	"strconv"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

const (
	// period is the unit in which demand is measured. An edge asks for more when
	// it has less than one period's worth, which covers a long round trip.
	period = 250 * time.Millisecond
	// busyCalls in a period make a key worth leasing for.
	busyCalls = 16
	// maxPurses bounds the keys whose demand is followed. Calls on others go to the owner.
	maxPurses = 1 << 16
)

// An Ask runs a command at the owner, at most once, and calls done with the
// integers of its reply, or with none if it failed.
type Ask func(space int, args [][]byte, done func(reply []int64))

// A Wallet holds an edge's leased tokens. It has no socket, goroutine or
// clock, and is safe for concurrent use.
type Wallet struct {
	ask Ask

	mu       sync.Mutex
	purses   map[label]*purse
	turnedAt time.Time
}

// A label has the limit, because tokens serve only calls with the limit that they were granted under.
type label struct {
	link.Name
	limit int64
}

type demand struct{ calls, cost int64 }

type purse struct {
	label            label
	current, earlier demand
	asking, rebuffed bool // rebuffed lasts for the rest of the period

	tokens, windowID int64
	ownerLeft        int64     // as of the last grant
	askedAt          time.Time // for the last grant; the two durations run from it
	lasts, rest      time.Duration
}

// NewWallet returns an empty wallet.
func NewWallet(ask Ask) *Wallet { return &Wallet{ask: ask, purses: map[label]*purse{}} }

func (w *Wallet) find(space int, c Call) *purse {
	return w.purses[label{link.Name{Space: space, Key: string(c.Key)}, c.Limit}]
}

func (p *purse) usable(now time.Time) int64 {
	if link.Since(p.askedAt, now) >= p.lasts {
		return 0
	}
	return p.tokens
}

// Expect notes a call, and asks for tokens if its key is busy and runs low.
// They will last no longer than bound.
func (w *Wallet) Expect(space int, c Call, bound time.Duration, now time.Time) {
	if c.Limit < minGrant*grantShare || c.Cost > c.Limit/grantShare {
		return
	}
	w.mu.Lock()
	p := w.find(space, c)
	if p == nil {
		p = &purse{label: label{link.Name{Space: space, Key: string(c.Key)}, c.Limit}}
		if len(w.purses) < maxPurses {
			w.purses[p.label] = p
		}
	}
	p.current = demand{p.current.calls + 1, min(p.current.cost+c.Cost, c.Limit/grantShare)}
	expected := max(p.current.cost, p.earlier.cost)
	asks := !p.asking && !p.rebuffed && max(p.current.calls, p.earlier.calls) >= busyCalls && p.usable(now) < expected
	p.asking = p.asking || asks
	w.mu.Unlock()
	if asks {
		args := command("quotalease", p.label.Key, c.Limit, c.WindowMillis, max(2*expected, minGrant))
		w.ask(space, args, func(reply []int64) { w.receive(p, reply, bound, now) })
	}
}

func command(name, key string, numbers ...int64) [][]byte {
	args := [][]byte{[]byte(name), []byte(key)}
	for _, n := range numbers {
		args = append(args, strconv.AppendInt(nil, n, 10))
	}
	return args
}

// receive takes a grant. It is timed from the edge's own send, so it ends
// before its window does, however long it took to arrive.
func (w *Wallet) receive(p *purse, reply []int64, bound time.Duration, askedAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.asking, p.rebuffed = false, len(reply) < 4 || reply[0] == 0; len(reply) < 4 {
		return
	}
	if windowID := reply[3]; windowID != p.windowID {
		p.tokens, p.windowID = 0, windowID
	}
	p.tokens, p.ownerLeft, p.askedAt = p.tokens+reply[0], reply[1], askedAt
	p.rest = time.Duration(min(reply[2], maxWindowMillis)) * time.Millisecond
	p.lasts = min(p.rest-time.Millisecond, bound) // The owner's clock was read to the millisecond.
}

// Spend admits a call with leased tokens and writes its reply, if there are enough.
func (w *Wallet) Spend(space int, c Call, now time.Time, out engine.Reply) bool {
	w.mu.Lock()
	p := w.find(space, c)
	if p == nil || c.Cost == 0 || p.usable(now) < c.Cost {
		w.mu.Unlock()
		return false
	}
	p.tokens -= c.Cost
	left, rest := p.ownerLeft+p.tokens, p.rest-now.Sub(p.askedAt)
	w.mu.Unlock()
	reply(out, 1, left, rest.Milliseconds())
	return true
}

// Tick gives back the tokens that have run out of time or are no longer wanted.
// They are discarded first, so a give-back that is lost only wastes them.
func (w *Wallet) Tick(now time.Time) {
	var spare []purse
	w.mu.Lock()
	if now.Sub(w.turnedAt) >= period {
		w.turnedAt = now
		for label, p := range w.purses {
			idle := p.current.calls == 0 && !p.asking
			if p.tokens > 0 && (idle || p.usable(now) == 0) {
				spare, p.tokens = append(spare, *p), 0
			}
			if p.earlier, p.current, p.rebuffed = p.current, (demand{}), false; idle {
				delete(w.purses, label)
			}
		}
	}
	w.mu.Unlock()
	for _, p := range spare {
		w.ask(p.label.Space, command("quotareturn", p.label.Key, p.windowID, p.tokens), func([]int64) {})
	}
}
