package session

import "github.com/brinkcache/brink/engine"

// A Signpost returns the error that answers a command whose slot the node does
// not serve now, such as MOVED. With nil, the command waits for the next Reroute.
type Signpost func(slot engine.Slot) error

// Reroute makes the commands that wait for a slot, or for a key, look again at
// where it is. Call it after each engine.Place, and when the Signpost has run out of patience.
func (h *Hub) Reroute() {
	for _, s := range h.all() {
		if s.detoured.Load() || s.blocking.Load() != notBlocked {
			s.Wake()
		}
	}
}

// Detour deals with a command that has left the session's client Straying.
// It runs again through retry, which gets a copy of the calls.
// Like an Executor's Run, Detour either writes the reply or returns a Pending.
func (s *Session) Detour(out engine.Reply, retry func(calls []engine.Call, out engine.Reply) Pending, calls ...engine.Call) Pending {
	slot := s.client.TakeStray()
	if s.client.Covers != nil { // Its sender must look at the map again.
		s.Redirect(out, engine.Error("TRYAGAIN this node's slots are changing"))
		return nil
	}
	s.detoured.Store(true) // Before the signpost is read, so that no Reroute is missed.
	if err := s.hub.Signpost(slot); err != nil {
		s.detoured.Store(false)
		s.Redirect(out, err)
		return nil
	}
	d := &detour{session: s, slot: slot, retry: retry}
	for _, call := range calls {
		d.calls = append(d.calls, engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args), Ticket: call.Ticket})
	}
	if s.hub.engine.Mode(slot) != engine.Paused { // The pause may have ended since.
		s.Wake()
	}
	return d
}

// Redirect answers a command with what the Signpost has said.
func (s *Session) Redirect(out engine.Reply, err error) {
	if s.options.OnRedirect != nil {
		s.options.OnRedirect(err)
	} else {
		out.Error(engine.Message(err))
	}
}

// A detour is the Pending of a command, or a MULTI, that waits for its slot.
type detour struct {
	session *Session
	slot    engine.Slot
	calls   []engine.Call
	retry   func([]engine.Call, engine.Reply) Pending
	next    Pending // what it has become since it was tried again
}

func (d *detour) Answer(out engine.Reply) bool {
	s := d.session
	if d.next != nil {
		return d.next.Answer(out)
	}
	if mode := s.hub.engine.Mode(d.slot); mode != engine.Served && s.hub.Signpost(d.slot) == nil {
		return false
	}
	s.detoured.Store(false)
	d.next = d.retry(d.calls, out)
	if again, strayed := d.next.(*detour); strayed {
		*d = *again
		return false
	}
	return d.next == nil
}

func (d *detour) Cancel(out engine.Reply) bool {
	d.session.detoured.Store(false)
	return d.next != nil && d.next.Cancel(out)
}
