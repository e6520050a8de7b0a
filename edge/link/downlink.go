package link

import (
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
)

const (
	// MaxStringBytes is the largest string that an edge gets a copy of.
	MaxStringBytes = 1 << 20
	// MaxCollectionBytes is the same for a collection. It is smaller because a
	// change to one element makes the edge fetch them all again.
	MaxCollectionBytes = 128 << 10
)

// A Downlink is an upstream's end of the link with one edge. It outlives
// sockets. Its methods are safe for concurrent use.
type Downlink struct {
	*Holder
	box       *outbox.Outbox
	stopUsers func()

	clientMu sync.Mutex // taken before any key's lock
	client   *engine.Client
	effects  engine.Effects

	mu        sync.Mutex // taken after a key's lock
	held      map[Name]struct{}
	heldBytes int64
	address   string
	closed    bool

	spokeAt time.Time // guarded by the lock of all
}

// Outbox returns where the link's frames queue. Replies must go there too.
func (d *Downlink) Outbox() *outbox.Outbox { return d.box }

// Renew answers a "renew", which says how many messages the edge has received.
// The answer says how many this end has.
func (d *Downlink) Renew(acknowledged, received int64, now time.Time) {
	d.box.Acknowledge(acknowledged)
	d.all.grant(d, received, now)
}

// Forget notes that the edge no longer holds a key.
func (d *Downlink) Forget(name Name) {
	if name.in(d.all.config.Engine) {
		d.withKey(name, func(k *engine.Key) { d.unrecord(k, name) })
	}
}

func (d *Downlink) withKey(name Name, body func(*engine.Key)) {
	d.clientMu.Lock()
	defer d.clientMu.Unlock()
	d.client.WithKey(name.Space, []byte(name.Key), body)
	d.client.PublishFigures()
}

// Fetch sends the edge a copy of a key, and later its invalidation, or says that it is withheld.
func (d *Downlink) Fetch(name Name) {
	switch {
	case !name.in(d.all.config.Engine):
		d.withhold(name)
	case !d.fill(name):
		d.all.upstream.Fetch(name, func() {
			if !d.fill(name) {
				d.withhold(name)
			}
		})
	}
}

func (d *Downlink) withhold(name Name) {
	d.box.Write(0, func(out engine.Reply) { name.begin(out, "withheld", 0) })
}

// fill answers a fetch, unless this node is an edge that must fetch the key itself.
func (d *Downlink) fill(name Name) (answered bool) {
	d.withKey(name, func(k *engine.Key) {
		tx := k.Tx()
		if tx.Space().Partial() {
			tx.SetNow(d.all.upstream.lease.Load().at(tx.Now()).time)
		}
		holding := k.Holding()
		if answered = holding != engine.NotHeld; !answered {
			return
		}
		if holding == engine.Withheld || tooLarge(k) {
			// Not before the commit, which may drop an older copy.
			tx.OnCommit(func(engine.Position) { d.withhold(name) })
			return
		}
		tx.Count(engine.Hits, 1)
		d.effects = d.effects[:0].AppendKey(name.Space, tx.Open(k.Name()))
		// Not before the commit, which may announce that opening the key expired it.
		tx.OnCommit(func(needs engine.Position) {
			d.record(k, name)
			d.box.Write(needs, func(out engine.Reply) {
				name.begin(out, "fill", 1)
				out.Bulk(d.effects)
			})
		})
	})
	d.all.trimRecord()
	return answered
}

func tooLarge(k *engine.Key) bool {
	if k.Type() == engine.TypeString {
		return len(k.Bytes()) > MaxStringBytes
	}
	return k.Size() > MaxCollectionBytes
}

// recordBytes is about what it costs to remember that an edge holds a key.
func recordBytes(name Name) int64 { return 320 + 2*int64(len(name.Key)) }

func (d *Downlink) record(k *engine.Key, name Name) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed && k.Observe(d) {
		d.held[name] = struct{}{}
		d.charge(recordBytes(name))
	}
}

func (d *Downlink) charge(bytes int64) {
	d.heldBytes += bytes
	d.all.recordBytes.Add(bytes)
}

func (d *Downlink) unrecord(k *engine.Key, name Name) {
	k.Unobserve(d)
	d.strike(name)
}

func (d *Downlink) strike(name Name) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, held := d.held[name]; held {
		delete(d.held, name)
		d.charge(-recordBytes(name))
	}
}

// KeyChanged implements engine.Observer.
func (d *Downlink) KeyChanged(change engine.Change) {
	name := Name{change.Space, string(change.Key)}
	d.strike(name)
	d.drop(name, change.Position)
}

func (d *Downlink) drop(name Name, needs engine.Position) {
	d.box.Write(needs, func(out engine.Reply) { name.begin(out, "drop", 0) })
}

// revoke invalidates up to count keys, whichever come first, and returns how many.
func (d *Downlink) revoke(count int) int {
	var names []Name
	d.mu.Lock()
	for name := range d.held {
		if names = append(names, name); len(names) == count {
			break
		}
	}
	d.mu.Unlock()
	for _, name := range names {
		d.withKey(name, func(k *engine.Key) {
			d.unrecord(k, name)
			d.drop(name, 0)
		})
	}
	return len(names)
}

// Close ends the link. The edge may still serve its copies until its lease runs
// out. The outbox is closed first: nothing may follow a drop that was left out.
func (d *Downlink) Close() {
	d.box.Close()
	d.stopUsers()
	d.all.remove(d)
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	for d.revoke(revokeBatch) > 0 {
	}
}
