package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/pubsub"
)

// A status is what other goroutines may know of a session, as of its latest batch.
type status struct {
	labels          labels
	modes           mode
	space, protocol int
	subscriptions   [pubsub.Kinds]int
	queued          int // commands in the MULTI
	queuedBytes     int
	answered        bool
	watched         int
	cache           *nearCache
	latest          *engine.Spec
	active, trusted time.Duration // on the hub's clock; trusted is when it was last logged in
	commands        int64
}

func (s *Session) publish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.published
	if p.modes&stranger == 0 {
		p.trusted = s.stopwatch.read
	}
	p.labels, p.modes, p.cache = s.labels, s.modes, s.cache
	p.space, p.protocol, p.watched = s.client.Space().Index(), s.options.Out.Protocol(), s.client.Watched()
	p.queued, p.queuedBytes, p.answered = len(s.queue.calls), s.queue.size, s.Answered()
	if p.queuedBytes > 0 {
		s.NoteBuffers()
	}
	p.latest, p.active, p.commands = s.stopwatch.latest, s.stopwatch.read, s.commands
	for kind, names := range s.subscriptions {
		p.subscriptions[kind] = len(names)
	}
}

// An observation is a session as another sees it now.
type observation struct {
	status
	session           *Session
	age, idle         time.Duration
	estranged         time.Duration // since it was last logged in, or opened
	blocked           bool
	pushes, pushBytes int
}

func (s *Session) observe() *observation {
	s.mu.Lock()
	o := &observation{status: s.published, session: s}
	s.mu.Unlock()
	now := s.hub.Uptime()
	o.age, o.idle, o.estranged = now-s.opened, now-max(o.active, s.opened), now-max(o.trusted, s.opened)
	o.blocked = s.blocking.Load() == blocked || o.modes&paused != 0
	o.pushes, o.pushBytes = s.outbox.figures()
	return o
}

// observeAll returns the sessions that have not been killed, oldest first.
func (h *Hub) observeAll() (all []*observation) {
	for _, s := range h.all() {
		if s.ctx.Err() == nil {
			all = append(all, s.observe())
		}
	}
	slices.SortFunc(all, func(a, b *observation) int { return cmp.Compare(a.session.id, b.session.id) })
	return all
}

func (o *observation) subscribed() bool { return o.subscriptions != [pubsub.Kinds]int{} }

func (o *observation) overdue(idleTimeout time.Duration) bool {
	if o.modes&stranger != 0 && o.estranged > loginTimeout {
		return true
	}
	return idleTimeout > 0 && o.idle > idleTimeout && o.answered && !o.subscribed() && o.modes&(monitoring|paused) == 0
}

func (o *observation) flags() string {
	tracks := o.cache != nil
	return cmp.Or(strings.Join(those(
		flag{"O", o.modes&monitoring != 0}, flag{"P", o.subscribed()}, flag{"x", o.modes&queueing != 0}, flag{"b", o.blocked},
		flag{"t", tracks}, flag{"R", tracks && o.cache.broken.Load()}, flag{"B", tracks && o.cache.broadcast},
		flag{"c", o.session.Ending()}, flag{"r", o.modes&readsMirrors != 0}, flag{"e", o.modes&noEvict != 0}, flag{"T", o.modes&noTouch != 0}), ""), "N")
}

// appendLine writes the session's line of CLIENT LIST.
func (o *observation) appendLine(line []byte) []byte {
	queued, command := -1, "NULL"
	if o.modes&queueing != 0 {
		queued = o.queued
	}
	if o.latest != nil {
		command = o.latest.Name
	}
	line = fmt.Appendf(line, "id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s capa=%s db=%d ",
		o.session.id, o.session.options.Remote, o.session.options.Local, o.labels.name,
		o.age/time.Second, o.idle/time.Second, o.flags(), o.labels.capabilities, o.space)
	line = fmt.Appendf(line, "sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		o.subscriptions[pubsub.Channel], o.subscriptions[pubsub.Pattern], o.subscriptions[pubsub.Shard],
		queued, o.watched)
	var held Buffers
	if buffers := o.session.options.Buffers; buffers != nil {
		held = buffers()
	}
	output := held.Output + int64(o.pushBytes)
	// Arguments are views of the input, so they take no memory of their own.
	line = fmt.Appendf(line, "qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d obl=%d oll=%d omem=%d tot-mem=%d ",
		held.Input, held.InputFree, o.queuedBytes, held.Output, o.pushes, output, held.Input+held.InputFree+int64(o.queuedBytes)+output)
	return fmt.Appendf(line, "cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s tot-cmds=%d\n",
		command, acl.NameOf(o.session.client.Rights()), o.cache.redirectID(), o.protocol, o.labels.library, o.labels.libraryVersion, o.commands)
}
