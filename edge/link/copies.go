package link

import (
	"fmt"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// withholdFor is how long reads of a key that was too large go straight to
// the upstream, before the edge asks for the key again.
const withholdFor = 10 * time.Second

// A fetch is a key that has been asked for.
type fetch struct {
	sent    bool
	waiting []func()
}

// Fetch asks for a key of a partial space, unless that is under way, and calls
// done when it has arrived or will not. It may be dropped again at any time.
func (u *Upstream) Fetch(name Name, done func()) {
	slot := name.Slot()
	u.mu.Lock()
	defer u.unlock()
	l := u.Table().Owner(slot)
	if l == nil || l.lapsed || l.expired {
		u.due = append(u.due, done)
		return
	}
	f := l.fetches[name]
	if f == nil {
		f = &fetch{}
		if l.fetches[name] = f; l.takes() {
			l.sendFetch(name, f)
		}
	}
	f.waiting = append(f.waiting, done)
}

func (l *Uplink) sendFetch(name Name, f *fetch) {
	f.sent = true
	l.box.Write(0, func(out engine.Reply) { name.begin(out, "fetch", 0) })
}

func (l *Uplink) sendFetches() {
	for name, f := range l.fetches {
		if !f.sent && l.takes() {
			l.sendFetch(name, f)
		}
	}
}

// endFetches wakes those who wait for the keys that match.
func (l *Uplink) endFetches(match func(Name) bool) {
	for name, f := range l.fetches {
		if !match(name) {
			continue
		}
		if l.up.due, f.waiting = append(l.up.due, f.waiting...), nil; !f.sent {
			delete(l.fetches, name)
		}
	}
}

// changeCopy applies a "fill", "withheld", "elsewhere" or "drop".
func (l *Uplink) changeCopy(change string, f *frame.Frame, now time.Time) error {
	u, name := l.up, ReadName(f)
	if e := u.config.Engine; f.Err() != nil || !name.in(e) || !e.Space(name.Space).Partial() {
		return fmt.Errorf("a %s outside the shared spaces", change)
	}
	if l.client == nil {
		l.client = u.config.Engine.NewClient(nil)
	}
	l.client.WithKey(name.Space, []byte(name.Key), func(k *engine.Key) {
		switch {
		case change == "elsewhere" || u.Table().Owner(k.Slot()) != l:
		case change == "drop":
			k.Drop()
		default:
			l.holds.Store(true)
			// Hold fails if the upstream, of another version, has a type that this edge lacks.
			if change == "withheld" || k.Hold(f.Text()) != nil {
				k.Withhold(l.lease.Load().at(now).time.Add(withholdFor).UnixMilli())
			}
		}
	})

	u.mu.Lock()
	if change == "drop" {
		u.figures.Drops++
	} else if fetched := l.fetches[name]; fetched != nil {
		u.figures.Fills++
		u.due = append(u.due, fetched.waiting...)
		delete(l.fetches, name)
	}
	u.unlock()
	l.client.Space().MakeRoom(0)
	return nil
}

// forget tells the upstream that a key is no longer held. It runs under the key's lock,
// because behind a fetch it would leave the edge with a copy that no one invalidates.
func (u *Upstream) forget(name Name) {
	l := u.Table().Owner(name.Slot())
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.figures.Evictions++; l != nil && l.fetches[name] == nil && l.box != nil {
		l.box.Write(0, func(out engine.Reply) { name.begin(out, "forget", 0) })
	}
}

// dropCopies drops those that came over the link.
func (l *Uplink) dropCopies() {
	l.dropping.Lock()
	defer l.dropping.Unlock()
	if l.holds.Swap(false) {
		l.up.dropCopies(l.up.Table().slotsOf(l))
	}
}

func (u *Upstream) dropCopies(all []topology.Slots) {
	e := u.config.Engine
	if u.member() || len(all) == 0 {
		return
	}
	client := e.NewClient(nil)
	defer client.Close()
	for _, slots := range all {
		e.Settle(slots.First, slots.End) // A fill that is under way may have read the last table.
		client.DropSlots(slots.First, slots.End)
	}
}
