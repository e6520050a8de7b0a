package link

import (
	"sync"
	"sync/atomic"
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
	member    atomic.Bool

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

// SetMember says that the other end is a node of the same cluster, and no edge.
func (d *Downlink) SetMember() { d.member.Store(true) }

// Member reports what SetMember says.
func (d *Downlink) Member() bool { return d.member.Load() }

// Forget notes that the edge no longer holds a key.
func (d *Downlink) Forget(name Name) {
	if name.in(d.all.config.Engine) {
		d.withKey(name, func(k *engine.Key, _ *filler) { d.unrecord(k, name) })
	}
}

// A filler is what it takes to copy a key. The links share them.
type filler struct {
	client  *engine.Client
	effects engine.Effects
}

func (d *Downlink) withKey(name Name, body func(*engine.Key, *filler)) {
	f := d.all.fillers.Get().(*filler)
	defer d.all.fillers.Put(f)
	f.client.WithKey(name.Space, []byte(name.Key), func(k *engine.Key) { body(k, f) })
	f.client.PublishFigures()
}

// Fetch answers a "fetch", and reports whether it did. It sends the edge a copy of the key, and
// later its invalidation. A middle edge that lacks the key answers only with last, that it has none to give.
func (d *Downlink) Fetch(name Name, last bool) (answered bool) {
	if !name.in(d.all.config.Engine) {
		d.decline("withheld", name)
		return true
	}
	d.withKey(name, func(k *engine.Key, f *filler) {
		tx := k.Tx()
		if tx.Space().Partial() {
			tx.SetNow(d.all.upstream.Table().view(tx.Now()).time)
		}
		// No answer goes before the commit, which may drop an older copy, or announce that opening the key expired it.
		switch holding := k.Holding(); {
		case holding == engine.NotHeld && !last:
			return
		case holding == engine.NotHeld || !d.all.Serves(k.Slot()):
			tx.OnCommit(func(engine.Position) { d.decline("elsewhere", name) })
		case holding == engine.Withheld || tooLarge(k):
			tx.OnCommit(func(engine.Position) { d.decline("withheld", name) })
		default:
			tx.Count(engine.Hits, 1)
			f.effects = f.effects[:0].AppendKey(name.Space, tx.Open(k.Name()))
			tx.OnCommit(func(needs engine.Position) {
				d.record(k, name)
				d.box.Write(needs, func(out engine.Reply) {
					name.begin(out, "fill", 1)
					out.Bulk(f.effects)
				})
			})
		}
		answered = true
	})
	d.all.trimRecord()
	return answered
}

func (d *Downlink) decline(why string, name Name) {
	d.box.Write(0, func(out engine.Reply) { name.begin(out, why, 0) })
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
		d.withKey(name, func(k *engine.Key, _ *filler) {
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
