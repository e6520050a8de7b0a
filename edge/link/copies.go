package link

import (
	"fmt"
	"time"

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
func (u *Uplink) Fetch(name Name, done func()) {
	u.mu.Lock()
	if u.lapsed || u.expired {
		u.mu.Unlock()
		done()
		return
	}
	defer u.mu.Unlock()
	f := u.fetches[name]
	if f == nil {
		f = &fetch{}
		if u.fetches[name] = f; u.down == nil {
			u.sendFetch(name, f)
		}
	}
	f.waiting = append(f.waiting, done)
}

func (u *Uplink) sendFetch(name Name, f *fetch) {
	f.sent = true
	u.box.Write(0, func(out engine.Reply) { name.begin(out, "fetch", 0) })
}

// changeCopy applies a "fill", "withheld" or "drop".
func (u *Uplink) changeCopy(change string, f *frame.Frame, now time.Time) error {
	name := ReadName(f)
	if e := u.config.Engine; f.Err() != nil || !name.in(e) || !e.Space(name.Space).Partial() {
		return fmt.Errorf("a %s outside the shared spaces", change)
	}
	u.client.WithKey(name.Space, []byte(name.Key), func(k *engine.Key) {
		if change == "drop" {
			k.Drop()
			return
		}
		// Hold fails if the upstream, of another version, has a type that this edge lacks.
		if change == "withheld" || k.Hold(f.Text()) != nil {
			k.Withhold(u.lease.Load().at(now).time.Add(withholdFor).UnixMilli())
		}
	})

	var waiting []func()
	u.mu.Lock()
	if change == "drop" {
		u.figures.Drops++
	} else if fetched := u.fetches[name]; fetched != nil {
		u.figures.Fills++
		waiting = fetched.waiting
		delete(u.fetches, name)
	}
	u.mu.Unlock()
	runAll(waiting)
	u.client.Space().MakeRoom(0)
	return nil
}

// forget tells the upstream that a key is no longer held. It runs under the key's lock,
// because behind a fetch it would leave the edge with a copy that no one invalidates.
func (u *Uplink) forget(name Name) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.figures.Evictions++; u.fetches[name] == nil && u.box != nil {
		u.box.Write(0, func(out engine.Reply) { name.begin(out, "forget", 0) })
	}
}

func (u *Uplink) dropCopies() {
	for i := range u.config.Engine.Spaces() {
		if u.config.Engine.Space(i).Partial() {
			u.client.DropAll(i)
		}
	}
}
