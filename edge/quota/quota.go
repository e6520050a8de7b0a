// Package quota is one fixed-window rate limit across all nodes.
//
// The owner counts in an ordinary key that expires with its window, and is never
// evicted. An edge with a busy key leases tokens ahead of use. The owner charges
// them as it grants them and never reclaims any, so no failure admits more than the limit.
package quota

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// Name is the name of the command.
const Name = "quota"

const (
	// A grant is at most one part in grantShare of what is left, so that one edge cannot starve the others.
	grantShare = 8
	// minGrant is the least that is worth leasing. With grantShare, it keeps limits below 256 exact.
	minGrant = 32
	// maxWindowMillis is about 285 years: any window's length fits a time.Duration.
	maxWindowMillis = 9e12
)

// Family returns QUOTA, and the two commands with which edges lease its tokens.
func (g *Grants) Family() engine.Family {
	const flags = engine.Write | engine.DenyOOM | engine.Fast
	return engine.Family{Name: "edge", Pins: g.replayed, Commands: []engine.Spec{
		{Name: Name, Usage: "key limit window-ms [cost]", Arity: -4, Flags: flags, Keys: engine.OneKey, Run: g.spend},
		{Name: "quotalease", Usage: "key limit window-ms wanted", Arity: 5, Flags: flags, Keys: engine.OneKey, Run: g.lease},
		{Name: "quotareturn", Usage: "key window-id tokens", Arity: 4, Flags: flags, Keys: engine.OneKey, Run: giveBack},
	}}
}

// A Call is the arguments of QUOTA.
type Call struct {
	Key                       []byte
	Limit, WindowMillis, Cost int64
}

// Parse reads the arguments of QUOTA.
func Parse(args [][]byte) (c Call, err error) {
	if len(args) > 5 {
		return c, engine.ErrSyntax
	}
	c = Call{Key: args[1], Cost: 1}
	if c.Limit, err = arg.IntInOr(args[2], 0, math.MaxInt64, engine.Error("ERR the limit must be an integer from 0 up")); err != nil {
		return c, err
	}
	if c.WindowMillis, err = arg.IntInOr(args[3], 1, maxWindowMillis, engine.Error("ERR the window must be a number of milliseconds from 1 up")); err != nil {
		return c, err
	}
	if len(args) == 5 {
		c.Cost, err = arg.IntInOr(args[4], 0, math.MaxInt64, engine.Error("ERR the cost must be an integer from 0 up"))
	}
	return c, err
}

// A window is stored as the string "charged/id", with its end as the key's deadline.
// The ID tells it from another that starts in the same millisecond. After a grant
// it is "charged+leased/id", for a successor: that many tokens may have been live then.
type window struct {
	key                      *engine.Key
	charged, leased, id, end int64
}

// An ID is idMark and 12 random digits, which also tell a window from other strings when a store is loaded.
const (
	idDigits = 19
	idMark   = "7130845"
	firstID  = 7130845 * idCount
	idCount  = 1_000_000_000_000
)

// replayed reports whether a string that another owner, or an earlier start, has written is a window.
func (g *Grants) replayed(k *engine.Key) bool {
	value := k.Bytes()
	if len(value) <= idDigits+1 || !bytes.HasPrefix(value[len(value)-idDigits-1:], []byte("/"+idMark)) {
		return false
	}
	if w, err := parse(k); err == nil && w.leased > 0 {
		g.inherit(&w)
	}
	return true
}

func addCapped(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

const errNotQuota engine.Error = "WRONGTYPE the key holds a value that QUOTA did not write"

func parse(k *engine.Key) (w window, err error) {
	if k.Type() != engine.TypeString {
		return w, errNotQuota
	}
	counts, id, _ := bytes.Cut(k.Bytes(), []byte("/"))
	charged, leased, granted := bytes.Cut(counts, []byte("+"))
	w = window{key: k, end: k.Deadline()}
	if w.charged, err = arg.IntInOr(charged, 0, math.MaxInt64, errNotQuota); err == nil {
		w.id, err = arg.IntInOr(id, 1, math.MaxInt64, errNotQuota)
	}
	if err == nil && granted {
		w.leased, err = arg.IntInOr(leased, 0, math.MaxInt64, errNotQuota)
	}
	return w, err
}

// open returns the key's window or, if it has none that is open, one that starts now and has no ID yet.
func open(k *engine.Key, lengthMillis int64) (window, error) {
	now := k.Tx().NowMilli()
	fresh := window{key: k, end: now + lengthMillis}
	if !k.Exists() {
		return fresh, nil
	}
	w, err := parse(k)
	if w.end == engine.NoDeadline { // After PERSIST, the count stands for one more window.
		w.end = fresh.end
	} else if w.end <= now {
		w = fresh
	}
	return w, err
}

// open is for the owner, at which a new window starts with the tokens that have outlived the last.
func (g *Grants) open(tx *engine.Tx, args [][]byte) (c Call, w window, err error) {
	if c, err = Parse(args); err != nil {
		return c, w, err
	}
	if w, err = open(tx.Open(c.Key), c.WindowMillis); err == nil && w.id == 0 {
		w.charged = g.carried(w.key)
	}
	return c, w, err
}

func (w *window) left(limit int64) int64 { return max(0, limit-w.charged) }
func (w *window) restMillis() int64      { return w.end - w.key.Tx().NowMilli() }

// charge writes only if something changes, so that edges can keep a copy of a spent window.
func (w *window) charge(tokens int64) {
	if tokens == 0 && (w.id == 0 || w.key.Deadline() == w.end) {
		return
	}
	if w.charged += tokens; w.id == 0 {
		w.id = firstID + rand.Int64N(idCount)
	}
	text := strconv.AppendInt(w.key.Tx().Scratch(60)[:0], w.charged, 10)
	if w.leased > 0 {
		text = strconv.AppendInt(append(text, '+'), w.leased, 10)
	}
	w.key.SetString(strconv.AppendInt(append(text, '/'), w.id, 10), w.end)
	w.key.Pin()
	w.key.Notify(engine.EventString, Name)
}

func reply(out engine.Reply, values ...int64) {
	out.Array(len(values))
	for _, value := range values {
		out.Int(value)
	}
}

// spend implements QUOTA. A refused call is not charged.
func (g *Grants) spend(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	c, w, err := g.open(tx, args)
	if err != nil {
		return err
	}
	allowed := engine.OneIf(c.Cost <= w.left(c.Limit))
	w.charge(allowed * c.Cost)
	reply(out, allowed, w.left(c.Limit), w.restMillis())
	return nil
}

// Refuse answers a call from an edge's copy of the key, if that shows that the
// owner would refuse it, and reports whether it did.
func Refuse(k *engine.Key, c Call, out engine.Reply) bool {
	w, err := open(k, c.WindowMillis)
	if err != nil || c.Cost <= w.left(c.Limit) {
		return false
	}
	reply(out, 0, w.left(c.Limit), w.restMillis())
	return true
}

// lease implements QUOTALEASE, which replies [granted, left, ms until reset,
// window ID]. It never starts a window: only use does.
func (g *Grants) lease(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	c, w, err := g.open(tx, args)
	if err != nil {
		return err
	}
	granted := min(c.Cost, w.left(c.Limit)/grantShare)
	if granted < minGrant || w.id == 0 {
		granted = 0
	} else { // An edge asks while it still has up to half of what it wants, and those then last as long.
		w.leased = g.add(&w, min(addCapped(granted, c.Cost/2), w.charged+granted))
	}
	w.charge(granted)
	reply(out, granted, w.left(c.Limit), w.restMillis(), w.id)
	return nil
}

// giveBack implements QUOTARETURN, which replies how many tokens it has credited.
func giveBack(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	id, err := arg.IntInOr(args[2], 1, math.MaxInt64, engine.Error("ERR the window ID must be an integer from 1 up"))
	if err != nil {
		return err
	}
	tokens, err := arg.IntInOr(args[3], 0, math.MaxInt64, engine.Error("ERR the tokens must be an integer from 0 up"))
	if err != nil {
		return err
	}
	w, err := open(tx.Open(args[1]), 0)
	if tokens = min(tokens, w.charged); err != nil || w.id != id || w.restMillis() <= 0 {
		tokens = 0
	} else {
		w.charge(-tokens)
	}
	out.Int(tokens)
	return nil
}
