package router

import (
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

// This file has the commands that an edge can answer only sometimes, even if it holds their keys.

// expectQuota tells the wallet of a call, whoever will answer it.
func (r *Router) expectQuota(call *engine.Call) {
	if c, err := quota.Parse(call.Args); err == nil {
		r.shared.wallet.Expect(r.client.Space().Index(), c, r.shared.upstream.Home().Bound(), r.shared.clock())
	}
}

// tryQuota admits with leased tokens, or refuses from a copy of a spent window.
func (r *Router) tryQuota(call *engine.Call, ownerTime time.Time, out engine.Reply) bool {
	c, err := quota.Parse(call.Args)
	return err == nil && (r.shared.wallet.Spend(r.client.Space().Index(), c, r.shared.clock(), out) ||
		r.withCopy(c.Key, ownerTime, func(k *engine.Key) bool { return k.Holding() == engine.Held && quota.Refuse(k, c, out) }))
}

// rememberRefusal fetches the key of a QUOTA that the owner has refused. It will not change until it can admit again.
func (r *Router) rememberRefusal(p *Pending) {
	if reply := collect(&p.reply); len(reply.ints) > 0 && reply.ints[0] == 0 {
		r.shared.upstream.Fetch(link.Name{Space: p.Space, Key: string(p.Calls[0].Args[1])}, func() {})
	}
}

// voidTokens lets a client see its own write to a key that the edge has tokens for. Their watch may say so only later.
func (r *Router) voidTokens(space int, call *engine.Call) {
	if call.Spec.Flags&(engine.Write|engine.OwnLocks) == 0 || r.shared.wallet.Empty() || strings.HasPrefix(call.Spec.Name, quota.Name) {
		return
	}
	r.positions = call.Spec.KeyPositions(r.positions[:0], call.Args)
	for _, at := range r.positions {
		r.shared.wallet.Void(link.Name{Space: space, Key: string(call.Args[at])})
	}
	if len(r.positions) == 0 && call.Spec.Flags&(engine.Write|engine.OwnLocks) == engine.Write {
		r.shared.wallet.VoidAll()
	}
}

// Await starts an XREAD BLOCK on the mirrors of its streams, or returns nil if it is for Run.
func (r *Router) Await(call *engine.Call, asked stream.BlockingRead, wake func()) *feed.Awaited {
	if _, _, valid := r.lease([]engine.Call{*call}, false); !valid || isKeyed(call) {
		return nil
	}
	awaited := r.shared.feeds.Await(r.client.Space().Index(), asked, !r.pastMirrors, wake)
	r.pastMirrors = r.pastMirrors && awaited == nil
	return awaited
}

// tryClaim answers if the key has a value. Only the owner can grant a right.
func (r *Router) tryClaim(call *engine.Call, ownerTime time.Time, out engine.Reply) bool {
	return r.withCopy(call.Args[1], ownerTime, func(k *engine.Key) bool {
		r.onMiss(k)
		return k.Holding() == engine.Held && claim.Answer(k, call.Args, out)
	})
}

func (r *Router) withCopy(key []byte, ownerTime time.Time, answer func(*engine.Key) bool) (answered bool) {
	r.client.WithKey(r.client.Space().Index(), key, func(k *engine.Key) {
		k.Tx().SetNow(ownerTime)
		answered = answer(k.Tx().Open(key))
	})
	return answered
}

// A trial is a run of a read-only script on the copies. It never fetches in
// mid-run: a run that needs what is not held is stopped, and its reply dropped.
type trial struct {
	engine.Tape
	router    *Router
	ownerTime time.Time
	slot      engine.Slot
	holding   engine.Holding
	failure   string // the reply, if it is an error
}

// maxTrial is how long a script may run before it is left to the owner. An
// invalidation waits for its lock, and every lease behind that invalidation.
const maxTrial = 250 * time.Millisecond

const errNotHeld engine.Error = "ERR this edge lacks what the script needs"

func (t *trial) Error(message string) {
	if t.Size() == 0 {
		t.failure = message
	}
	t.Tape.Error(message)
}

// guard sees each command of the script, under its locks.
func (t *trial) guard(tx *engine.Tx, call engine.Call) error {
	tx.SetNow(t.ownerTime)
	if !tx.Space().Partial() || !readsCopies(&call) && call.Spec.Name != "time" {
		t.holding = engine.Withheld
		return errNotHeld
	}
	for _, i := range call.Spec.KeyPositions(nil, call.Args) {
		k := tx.Peek(call.Args[i])
		t.holding = max(t.holding, k.Holding())
		if t.router.onMiss(k); t.slot != link.Anywhere && k.Slot() != t.slot { // Its lease may not cover that.
			t.holding = engine.Withheld
		}
	}
	if t.holding != engine.Held {
		return errNotHeld
	}
	return nil
}

func (r *Router) tryScript(call *engine.Call, slot engine.Slot, ownerTime time.Time, out engine.Reply) engine.Holding {
	if holding := r.client.RunHeld([]engine.Call{*call}, false, ownerTime, nil, r.onMiss); holding != engine.Held {
		return holding
	}
	if call.Spec.Name == "fcall_ro" && (slot != link.Anywhere || !r.holdsFunctions()) { // One slot's lease does not cover them.
		return engine.Withheld
	}
	t := &trial{Tape: engine.Tape{Version: out.Protocol()}, router: r, ownerTime: ownerTime, slot: slot}
	r.client.Guard, r.client.ScriptLimit = t.guard, maxTrial
	r.client.Run(&engine.Call{Spec: call.Spec, Args: call.Args}, t)
	r.client.Guard, r.client.ScriptLimit = nil, 0
	switch {
	case t.holding != engine.Held:
		return t.holding
	case t.failure != "": // The owner may know the script, or have other limits.
		if call.Spec.Name == "evalsha_ro" {
			r.learnScript(slot, call.Args[1])
		}
		return engine.Withheld
	}
	t.Play(out)
	return engine.Held
}

// learnScript asks for a script's text, for loadLearned.
func (r *Router) learnScript(slot engine.Slot, digest []byte) {
	space := r.client.Space().Index()
	r.shared.ask(link.Read, slot, space, engine.CloneArgs([][]byte{[]byte("script"), []byte("show"), digest}), func(reply collected) {
		if len(reply.texts) > 0 {
			r.learned.Store(&learnedScript{space, reply.texts[0]})
		}
	})
}

type learnedScript struct {
	space int
	text  []byte
}

// loadLearned compiles on the client's goroutine, where it delays no one else.
func (r *Router) loadLearned() {
	if s := r.learned.Swap(nil); s != nil && s.space == r.client.Space().Index() {
		r.runHere([][]byte{[]byte("script"), []byte("load"), s.text})
	}
}

func (r *Router) runHere(args [][]byte) collected {
	reply := collected{Reply: engine.Discard}
	if spec, err := r.shared.engine.Commands().Resolve(args); err == nil {
		r.client.Run(&engine.Call{Spec: spec, Args: args}, &reply)
	}
	return reply
}
