package session

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/pubsub"
	"github.com/brinkcache/brink/runtime/access"
)

// standing is what it takes to end, from any goroutine, what a session may no longer do.
type standing struct {
	mu     sync.Mutex // orders changes of the client's rights
	expiry *time.Timer

	waiting atomic.Pointer[waitingCall]
	lent    atomic.Bool   // its door runs many users' commands in it, so it outlives each
	changed atomic.Bool   // since the subscriptions were checked
	needs   atomic.Uint64 // the position of a change of rights, until Flush takes it
}

// A waitingCall is a command that waits for a key.
type waitingCall struct {
	engine.Call
	space int
}

// Assume runs the next commands for an identity, in its first space, in a session
// that serves many in turn. If the identity is no longer good, they are refused.
func (s *Session) Assume(identity engine.Identity) {
	if s.client.Rights() == nil && identity == (engine.Identity{}) {
		return
	}
	s.standing.lent.Store(true)
	s.client.Select(0)
	s.become(identity)
}

// become also moves a session that may not be in its space to the first in which it may.
func (s *Session) become(identity engine.Identity) {
	s.changeRights(func(*engine.Rights) engine.Identity { return identity })
	s.goHome()
}

func (s *Session) goHome() {
	s.client.Select(acl.Home(s.client.Rights(), s.client.Space().Index(), s.hub.engine.Spaces()))
}

// becomeIn is become for a handler. The rest of a MULTI runs in the space that was locked for it.
func (s *Session) becomeIn(tx *engine.Tx, identity engine.Identity) {
	s.changeRights(func(*engine.Rights) engine.Identity { return identity })
	tx.OnCommit(func(engine.Position) { s.goHome() })
}

// review applies a change of the session's user, or the expiry of its token. Any goroutine may call it, also under locks.
func (s *Session) review() { s.changeRights((*engine.Rights).Who) }

func (s *Session) changeRights(who func(old *engine.Rights) engine.Identity) {
	s.standing.mu.Lock()
	old := s.client.Rights()
	identity := who(old)
	rights := s.hub.Access.Rights(identity, old)
	if rights != old && rights != nil {
		s.standing.needs.Store(uint64(s.hub.Access.Users.Needs()))
	}
	s.client.SetRights(rights)
	s.stopExpiry()
	revoked := rights != nil && rights.Revoked != ""
	if identity.Expires != 0 && !revoked && s.ctx.Err() == nil {
		s.standing.expiry = time.AfterFunc(s.hub.Access.Remaining(identity), s.review)
	}
	if s.standing.mu.Unlock(); rights == old {
		return
	}

	s.checkWaiting()
	if s.options.OnRights != nil {
		s.options.OnRights()
	}
	if lent := s.standing.lent.Load(); revoked && !lent {
		s.revoke(rights.Revoked)
	} else if !lent {
		s.standing.changed.Store(true)
		s.attention.Store(true)
		if old.Who() == identity { // Else this is the session's own goroutine, and its door may not be ready.
			s.Wake()
		}
	}
}

// revoke ends the session once the change that revoked it is safe. Until then its replies wait at the gate.
func (s *Session) revoke(cause error) {
	if s.hub.engine.Log().Released(s.hub.Access.Users.Needs()) {
		s.Kill(cause)
	} else {
		go s.killOnceSafe(cause) // It ends with the session.
	}
}

func (s *Session) killOnceSafe(cause error) {
	s.Kill(cmp.Or(s.hub.engine.Log().Await(s.ctx, s.hub.Access.Users.Needs()), cause))
}

func (s *Session) stopExpiry() {
	if s.standing.expiry != nil {
		s.standing.expiry.Stop()
	}
}

func (s *Session) closeStanding() {
	s.standing.mu.Lock()
	defer s.standing.mu.Unlock()
	s.stopExpiry()
}

// noteWaiting keeps a command that waits for a key, so that a change of rights can end it.
func (s *Session) noteWaiting(call *engine.Call) {
	if s.client.Rights() != nil {
		s.standing.waiting.Store(&waitingCall{engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args)}, s.client.Space().Index()})
		s.checkWaiting()
	}
}

func (s *Session) checkWaiting() {
	if s.waitingDenial() != nil && s.blocking.CompareAndSwap(blocked, unblockDenied) {
		s.Wake()
	}
}

func (s *Session) waitingDenial() *engine.Denial {
	if w := s.standing.waiting.Load(); w != nil {
		return s.hub.engine.Permit(s.client.Rights(), w.space, &w.Call)
	}
	return nil
}

func (s *Session) refuseWaiting() {
	if denial := s.waitingDenial(); denial != nil {
		s.out.Error(denial.Error())
	} else {
		s.out.Error("NOPERM the user's rights changed while the command waited")
	}
}

var subscribeCommands = [pubsub.Kinds]string{pubsub.Channel: "subscribe", pubsub.Pattern: "psubscribe", pubsub.Shard: "ssubscribe"}

// checkPushes disconnects a client that may no longer have what it is being
// pushed. That is how a Redis client learns that a subscription has ended.
func (s *Session) checkPushes() {
	check := func(args ...[]byte) {
		call := s.Resolve(args)
		if denial := s.client.Permit(&call); denial != nil {
			s.killOnceSafe(denial)
		}
	}
	for kind, names := range s.subscriptions {
		for name := range names {
			check([]byte(subscribeCommands[kind]), []byte(name))
		}
	}
	if s.in(monitoring) {
		check([]byte("monitor"))
	}
	if s.cache != nil {
		check([]byte("client"), []byte("tracking"), []byte("on"))
		s.cache.invalidate(nil, 0) // It may hold keys that it may no longer read.
	}
}

// denies refuses a command that the session's rights do not allow.
func (s *Session) denies(call *engine.Call) bool {
	if call.Spec == nil || s.in(stranger) {
		return false
	}
	denial := s.client.Permit(call)
	if denial != nil {
		s.logDenial(denial, "toplevel")
		s.refuse(call.Spec, denial)
	}
	return denial != nil
}

// queueDenial checks a MULTI's commands again, since rights may have changed after they were queued.
func (s *Session) queueDenial() *engine.Denial {
	for i := 0; i < len(s.queue.calls) && s.client.Rights() != nil; i++ {
		if denial := s.client.Permit(&s.queue.calls[i]); denial != nil {
			s.logDenial(denial, "multi")
			return denial
		}
	}
	return nil
}

func (s *Session) logDenial(denial *engine.Denial, context string) {
	s.logRefusal(access.Refusal{Reason: denial.Reason, Context: context, Object: denial.Object, User: acl.NameOf(s.client.Rights())})
}

func (s *Session) logRefusal(refusal access.Refusal) {
	s.hub.Access.Log.Add(refusal, fmt.Sprintf("id=%d addr=%s laddr=%s name=%s db=%d user=%s",
		s.id, s.options.Remote, s.options.Local, s.labels.name, s.client.Space().Index(), acl.NameOf(s.client.Rights())))
}
