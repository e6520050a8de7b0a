package tracking

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
)

// A topic is a prefix, and those who hear of all keys that start with it: clients, and edges.
type topic struct {
	prefix       string
	listeners    atomic.Pointer[[]*listener] // replaced, never changed
	stopUpstream func()
}

type listener struct {
	hear   engine.Follower
	isEdge bool
}

// Listen tells an edge of each commit's keys that start with a prefix, and of each flush, until stop is called.
func (t *Table) Listen(prefix string, hear engine.Follower) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	leave := t.join(prefix, &listener{hear: hear, isEdge: true})
	t.follow()
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		leave()
		t.follow()
	}
}

// join and leave need the table's lock.
func (t *Table) join(prefix string, l *listener) (leave func()) {
	p := t.byPrefix[prefix]
	if p != nil {
		p.listeners.Store(new(append(slices.Clip(*p.listeners.Load()), l)))
	} else {
		p = &topic{prefix: prefix, stopUpstream: func() {}}
		p.listeners.Store(&[]*listener{l})
		t.byPrefix[prefix] = p
		place, _ := slices.BinarySearchFunc(*t.topics.Load(), prefix, func(other *topic, prefix string) int { return strings.Compare(other.prefix, prefix) })
		t.topics.Store(new(slices.Insert(slices.Clone(*t.topics.Load()), place, p)))
		if t.Upstream != nil {
			p.stopUpstream = t.Upstream(prefix, func(commit engine.Commit) { t.tell(p, commit, true) })
		}
	}
	return func() {
		if remove(&p.listeners, l) == 0 {
			delete(t.byPrefix, prefix)
			remove(&t.topics, p)
			p.stopUpstream()
		}
	}
}

func remove[T comparable](list *atomic.Pointer[[]T], item T) (left int) {
	rest := slices.DeleteFunc(slices.Clone(*list.Load()), func(other T) bool { return other == item })
	list.Store(&rest)
	return len(rest)
}

// tell passes on the part of a commit that concerns a topic. Of the spaces that an edge
// shares only its upstream tells: the edge's own commits there just fill and drop copies.
func (t *Table) tell(p *topic, commit engine.Commit, byUpstream bool) {
	part := engine.Commit{Flushed: commit.Flushed, By: commit.By, Position: commit.Position}
	for i, key := range commit.Keys {
		space := commit.Spaces[i]
		if len(key) >= len(p.prefix) && string(key[:len(p.prefix)]) == p.prefix &&
			space < t.engine.Spaces() && t.engine.Space(space).Partial() == byUpstream {
			part.Keys, part.Spaces = append(part.Keys, key), append(part.Spaces, space)
		}
	}
	if part.Keys == nil && !part.Flushed {
		return
	}
	for _, l := range *p.listeners.Load() {
		l.hear(part)
	}
}

// hear sends one invalidation with those of a topic's keys that the client may know of.
func (tracker *Tracker) hear(commit engine.Commit) {
	o := tracker.options.Load()
	if o == nil || o.ignores(commit.By) {
		return
	}
	var seen [][]byte
	for i, key := range commit.Keys {
		if o.Client.Rights().Sees(commit.Spaces[i], key) {
			seen = append(seen, key)
		}
	}
	if commit.Flushed {
		o.Invalidate(nil, commit.Position)
	} else if seen != nil {
		o.Invalidate(engine.CloneArgs(seen), commit.Position)
	}
}
