package edgehost

import (
	"slices"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/router"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/session"
)

// routed is the executor at an edge. Local spaces are its own, and the router has the rest.
type routed struct {
	here   *owner
	client *engine.Client
	router *router.Router
}

func newRouted(here *owner) *routed {
	s := here.session
	r := &routed{here: here, client: s.Client(), router: here.host.node.NewRouter(s.Client(), s.Wake)}
	r.router.OnOverflow = s.Kill
	r.router.OnForwarded = s.ReadElsewhere
	return r
}

// pending keeps a nil pointer from becoming an interface that is not nil.
func pending(p *router.Pending) session.Pending {
	if p == nil {
		return nil
	}
	return p
}

func (r *routed) Run(call *engine.Call, out engine.Reply) session.Pending {
	switch spec := call.Spec; {
	case spec.Flags&engine.Local != 0 && r.client.Space().Partial():
		return r.subscribe(call)
	case spec.Flags&engine.Local != 0: // Work in a local space must not need the link.
	case spec.Flags&engine.Blocking != 0 && spec.Name == "xread" && r.client.Space().Partial():
		return r.xread(call, out)
	case r.client.Space().Partial() || spec.Name == waitEdges:
		return pending(r.router.Run(call, out))
	case spec.Locks != nil && r.router.ReachesShared([]engine.Call{*call}):
		out.Error(string(router.ErrMixedSpaces))
		return nil
	}
	return r.here.Run(call, out)
}

func (r *routed) Follow(call *engine.Call) session.Pending {
	if !r.client.Space().Partial() {
		return nil
	}
	return pending(r.router.Follow(call))
}

func (r *routed) FollowAll(calls []engine.Call) session.Pending {
	if !r.client.Space().Partial() || !slices.ContainsFunc(calls, needsData) || r.client.Watched() > 0 {
		return nil
	}
	return pending(r.router.FollowAll(calls))
}

func needsData(call engine.Call) bool { return call.Spec.Flags&engine.Local == 0 }

func (r *routed) RunAll(calls []engine.Call, out engine.Reply) session.Pending {
	needsData := slices.ContainsFunc(calls, needsData)
	shared := r.client.Space().Partial()
	switch upstream := shared && needsData || r.router.Watching(); {
	case upstream && shared && r.client.Watched() == 0:
		return pending(r.router.RunAll(calls, out))
	case upstream || needsData && r.router.ReachesShared(calls):
		r.Unwatch()
		out.Error(string(router.ErrMixedSpaces))
		return nil
	}
	return r.here.RunAll(calls, out)
}

func (r *routed) Unwatch() {
	r.router.Unwatch()
	r.here.Unwatch()
}

func (r *routed) EndBatch() { r.router.EndBatch() }
func (r *routed) Close()    { r.router.Unwatch() }

// A subscription is the Pending of SUBSCRIBE and its kin. The command runs once
// the other nodes have the subscription, so no message published after its
// confirmation is missed.
type subscription struct {
	client  *engine.Client
	call    engine.Call
	release func()
	outcome atomic.Pointer[error]
}

func (r *routed) subscribe(call *engine.Call) *subscription {
	s := &subscription{client: r.client, call: engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args)}}
	kind, _ := session.Subscribes(call.Spec)
	s.release = r.here.host.node.Subscribe(kind, s.call.Args[1:], func(err error) {
		s.outcome.Store(&err)
		r.here.session.Wake()
	})
	return s
}

func (s *subscription) Answer(out engine.Reply) bool {
	switch outcome, denial := s.outcome.Load(), s.client.Permit(&s.call); {
	case outcome == nil:
		return false
	case *outcome != nil:
		out.Error(engine.Message(*outcome))
	case denial != nil: // Its rights have changed meanwhile.
		out.Error(denial.Error())
	default:
		s.client.Run(&s.call, out)
	}
	s.release()
	return true
}

func (s *subscription) Cancel(engine.Reply) bool {
	s.release()
	return false
}
