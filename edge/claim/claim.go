// Package claim protects an origin from stampedes. Of all callers that find a
// key missing, on any node, one gets the right to fill it while the rest wait.
//
// A right lives only in its owner's memory, under a token that is never used
// again. Any write that names the key voids it, even one that finds nothing to
// change, so a value that was loaded before that write cannot be stored after it.
package claim

import (
	"crypto/rand"
	"math"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// Name is the name of the command that asks for a value or a right.
const Name = "claim"

const (
	// MaxHold bounds how long a right lasts, since a caller that dies with one keeps the others waiting.
	MaxHold = time.Hour
	// turnPatience is how long a caller waits at the cap before it looks again.
	// Each right that ends wakes one, who may turn out not to need it.
	turnPatience = 250 * time.Millisecond
)

// A Waiter is a Reply whose caller can wait. If CLAIM has nothing to reply, it calls Wait instead.
type Waiter interface {
	engine.Reply
	// Wait asks for the command to be run again after Wake, or after a while at
	// the latest, and to be given up once it has waited for timeout, unless that is zero.
	Wait(while, timeout time.Duration)
	// Wake may be called from any goroutine, under locks.
	Wake()
}

// A Table holds a node's open rights. It is safe for concurrent use.
type Table struct {
	engine *engine.Engine
	limit  func() int

	mu      sync.Mutex
	byToken map[string]*right    // voided ones too: their loaders are still at work
	byName  map[link.Name]*right // only those that can still fill
	soonest time.Time            // no right expires earlier
	atCap   map[Waiter]struct{}
}

type right struct {
	name    link.Name
	token   string
	expires time.Time
	waiters map[Waiter]struct{}
}

// NewTable returns a table that keeps at most limit rights open.
func NewTable(e *engine.Engine, limit func() int) *Table {
	return &Table{engine: e, limit: limit, byToken: map[string]*right{}, byName: map[link.Name]*right{}, atCap: map[Waiter]struct{}{}}
}

// Family returns CLAIM, FILL and UNCLAIM. None works in a script, which could be undone.
func (t *Table) Family() engine.Family {
	const flags = engine.NoScript | engine.Fast
	return engine.Family{Name: "edge", Commands: []engine.Spec{
		{Name: Name, Usage: "key hold-ms timeout-ms", Arity: 4, Flags: flags | engine.Blocking | engine.NoMulti, Keys: engine.OneKey, Run: t.claim},
		{Name: "fill", Usage: "key token value [ttl-ms]", Arity: -4, Flags: flags | engine.Write | engine.DenyOOM, Keys: engine.OneKey, Run: t.fill},
		{Name: "unclaim", Usage: "key token", Arity: 3, Flags: flags, Keys: engine.OneKey, Run: t.unclaim},
	}}
}

func nameOf(k *engine.Key) link.Name {
	return link.Name{Space: k.Tx().Space().Index(), Key: string(k.Name())}
}

func parse(tx *engine.Tx, args [][]byte) (hold, timeout time.Duration, err error) {
	millis, err := arg.Int(args[2])
	if err != nil || millis < 1 || millis > MaxHold.Milliseconds() {
		return 0, 0, engine.Errorf("ERR the hold must be from 1 to %d milliseconds", MaxHold.Milliseconds())
	}
	timeout, err = arg.TimeoutMillis(tx, args[3])
	return time.Duration(millis) * time.Millisecond, timeout, err
}

// Answer replies to a valid CLAIM if the key has a value, and reports whether it did.
func Answer(k *engine.Key, args [][]byte, out engine.Reply) bool {
	if _, _, err := parse(k.Tx(), args); err != nil || k.Type() != engine.TypeString {
		return false
	}
	out.Array(2)
	out.BulkString("value")
	out.Bulk(k.Bytes())
	return true
}

func (t *Table) claim(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	hold, timeout, err := parse(tx, args)
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil || Answer(k, args, out) {
		return err
	}
	token, while := t.grant(nameOf(k), tx.Now(), hold, out)
	switch waiter, waits := out.(Waiter); {
	case token != "":
		out.Array(2)
		out.BulkString("fill")
		out.BulkString(token)
	case waits:
		waiter.Wait(while, timeout)
	default:
		out.NullArray()
	}
	return nil
}

// grant returns a new right's token or, having enlisted out if it can wait, how long to wait at most.
func (t *Table) grant(name link.Name, now time.Time, hold time.Duration, out engine.Reply) (token string, while time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire(now)
	waiters, while := t.atCap, min(turnPatience, t.soonest.Sub(now))
	if held := t.byName[name]; held != nil {
		waiters, while = held.waiters, held.expires.Sub(now)
	} else if len(t.byToken) < t.limit() {
		r := &right{name: name, token: rand.Text(), expires: now.Add(hold), waiters: map[Waiter]struct{}{}}
		if len(t.byToken) == 0 || r.expires.Before(t.soonest) {
			t.soonest = r.expires
		}
		t.byToken[r.token], t.byName[name] = r, r
		t.engine.SetWriteWitness(t.witness)
		return r.token, 0
	}
	if waiter, waits := out.(Waiter); waits {
		waiters[waiter] = struct{}{}
	}
	return "", while
}

// Leave forgets a waiter that has stopped waiting for a key.
func (t *Table) Leave(name link.Name, waiter Waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.atCap, waiter); t.byName[name] != nil {
		delete(t.byName[name].waiters, waiter)
	}
}

// Void stops the rights to the keys of some slots from filling, and wakes those who wait for them.
func (t *Table) Void(match func(engine.Slot) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.byToken {
		if match(r.name.Slot()) {
			t.end(r) // Its FILL will go to another node.
		}
	}
}

func (t *Table) expire(now time.Time) {
	if now.Before(t.soonest) {
		return
	}
	t.soonest = now.Add(MaxHold)
	for _, r := range t.byToken {
		if !now.Before(r.expires) {
			t.end(r)
		} else if r.expires.Before(t.soonest) {
			t.soonest = r.expires
		}
	}
}

// void stops a right from filling, and reports whether it still could.
func (t *Table) void(r *right) (wasLive bool) {
	if t.byName[r.name] != r {
		return false
	}
	if delete(t.byName, r.name); len(t.byName) == 0 {
		t.engine.SetWriteWitness(nil)
	}
	for waiter := range r.waiters {
		waiter.Wake()
	}
	r.waiters = nil
	return true
}

// end is void, and frees the right's place under the cap.
func (t *Table) end(r *right) (wasLive bool) {
	delete(t.byToken, r.token)
	for waiter := range t.atCap {
		delete(t.atCap, waiter)
		waiter.Wake()
		break
	}
	return t.void(r)
}

func (t *Table) witness(by *engine.Spec, space int, key []byte, all bool) {
	if by != nil && by.Name == "fill" { // One that is refused must not void its successor's right.
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if all {
		for name, r := range t.byName {
			if name.Space == space {
				t.void(r)
			}
		}
	} else if r := t.byName[link.Name{Space: space, Key: string(key)}]; r != nil {
		t.void(r)
	}
}

// redeem ends the right that a token stands for, and reports whether it could still fill the key.
func (t *Table) redeem(k *engine.Key, token []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire(k.Tx().Now())
	r := t.byToken[string(token)]
	return r != nil && r.name == nameOf(k) && t.end(r)
}

func (t *Table) fill(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	deadline := int64(engine.NoDeadline)
	if len(args) > 5 {
		return engine.ErrSyntax
	}
	if len(args) == 5 {
		millis, err := arg.Int(args[4])
		if err != nil || millis < 1 || millis > math.MaxInt64-tx.NowMilli() {
			return engine.Error("ERR invalid expire time in 'fill' command")
		}
		deadline = tx.NowMilli() + millis
	}
	k := tx.Open(args[1])
	stores := t.redeem(k, args[2]) && !k.Exists()
	if stores {
		k.SetString(args[3], deadline)
		k.Notify(engine.EventString, "set")
	}
	out.Int(engine.OneIf(stores))
	return nil
}

func (t *Table) unclaim(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Int(engine.OneIf(t.redeem(tx.Peek(args[1]), args[2])))
	return nil
}
