package quota

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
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
	// maxLimits is the same for the limits of one key.
	maxLimits = 8
)

// An Ask runs a command at the owner, at most once, and calls done with the
// integers of its reply, or with none if it failed.
type Ask func(space int, args [][]byte, done func(reply []int64))

// A Watch runs a read command at the owner, and calls hear with its string now and
// after each change, or with none if it has failed.
type Watch func(space int, args [][]byte, hear func(text []byte)) (cancel func())

// A Wallet holds an edge's leased tokens. It has no socket, goroutine or
// clock, and is safe for concurrent use.
type Wallet struct {
	ask   Ask
	watch Watch

	mu       sync.Mutex
	purses   map[link.Name][]*purse // one for each limit
	count    atomic.Int64           // of the purses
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

	// Tokens are good only while the key shows their window, so deleting it invalidates them.
	shownID int64
	unwatch func() // nil until it first asks
	blind   bool   // the watch has failed

	tokens, windowID int64
	ownerLeft        int64     // as of the last grant
	askedAt          time.Time // for the last grant; the two durations run from it
	lasts, rest      time.Duration
}

// NewWallet returns an empty wallet.
func NewWallet(ask Ask, watch Watch) *Wallet {
	return &Wallet{ask: ask, watch: watch, purses: map[link.Name][]*purse{}}
}

func (w *Wallet) find(space int, c Call) *purse {
	for _, p := range w.purses[link.Name{Space: space, Key: string(c.Key)}] {
		if p.label.limit == c.Limit {
			return p
		}
	}
	return nil
}

func (p *purse) usable(now time.Time) int64 {
	if p.windowID != p.shownID || link.Since(p.askedAt, now) >= p.lasts {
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
		if others := w.purses[p.label.Name]; w.count.Load() < maxPurses && len(others) < maxLimits {
			w.purses[p.label.Name] = append(others, p)
			w.count.Add(1)
		}
	}
	p.current = demand{p.current.calls + 1, min(p.current.cost+c.Cost, c.Limit/grantShare)}
	expected := max(p.current.cost, p.earlier.cost)
	asks := !p.asking && !p.rebuffed && max(p.current.calls, p.earlier.calls) >= busyCalls && p.usable(now) < expected
	if !asks {
		w.mu.Unlock()
		return
	}
	var spare purse
	if p.usable(now) == 0 { // The next grant must not bring them back.
		spare, p.tokens = *p, 0
	}
	watched := p.unwatch != nil
	p.asking = true
	w.mu.Unlock()
	if w.giveBack(spare); !watched {
		w.watchWindow(p)
	}
	args := command("quotalease", p.label.Key, c.Limit, c.WindowMillis, max(2*expected, minGrant))
	w.ask(space, args, func(reply []int64) { w.receive(p, reply, bound, now) })
}

// watchWindow is for a purse that is asking, which keeps it from being closed meanwhile.
func (w *Wallet) watchWindow(p *purse) {
	unwatch := w.watch(p.label.Space, command("getrange", p.label.Key, -idDigits, -1), func(text []byte) {
		w.mu.Lock()
		defer w.mu.Unlock()
		p.shownID, _ = strconv.ParseInt(string(text), 10, 64)
		p.blind = text == nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	p.unwatch = unwatch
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
	if p.ownerLeft = reply[1]; p.rebuffed {
		return
	}
	p.tokens, p.askedAt = p.tokens+reply[0], askedAt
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
	var (
		spare   []purse
		unwatch []func()
	)
	w.mu.Lock()
	if now.Sub(w.turnedAt) >= period {
		w.turnedAt = now
		for name, purses := range w.purses {
			w.purses[name] = slices.DeleteFunc(purses, func(p *purse) (idle bool) {
				idle = (p.current.calls == 0 || p.blind) && !p.asking
				if p.tokens > 0 && (idle || p.usable(now) == 0) {
					spare, p.tokens = append(spare, *p), 0
				}
				if p.earlier, p.current, p.rebuffed = p.current, (demand{}), false; idle && p.unwatch != nil {
					unwatch = append(unwatch, p.unwatch)
				}
				w.count.Add(-engine.OneIf(idle))
				return idle
			})
			if len(w.purses[name]) == 0 {
				delete(w.purses, name)
			}
		}
	}
	w.mu.Unlock()
	for _, p := range spare {
		w.giveBack(p)
	}
	for _, cancel := range unwatch {
		cancel()
	}
}

func (w *Wallet) giveBack(p purse) {
	if p.tokens > 0 {
		w.ask(p.label.Space, command("quotareturn", p.label.Key, p.windowID, p.tokens), func([]int64) {})
	}
}

// Empty reports whether no key is busy.
func (w *Wallet) Empty() bool { return w.count.Load() == 0 }

// Void stops the spending of a key's tokens, which are then given back.
func (w *Wallet) Void(name link.Name) {
	w.mu.Lock()
	defer w.mu.Unlock()
	void(w.purses[name])
}

// VoidAll is Void for every key.
func (w *Wallet) VoidAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, purses := range w.purses {
		void(purses)
	}
}

func void(purses []*purse) {
	for _, p := range purses {
		p.lasts = 0
	}
}
