package link

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

// revokeBatch keys are invalidated for each search for the edge that holds most.
const revokeBatch = 32

// DownlinksConfig says how to build Downlinks.
type DownlinksConfig struct {
	Engine *engine.Engine
	// Users are sent to each edge.
	Users *acl.Users
	// MaxStaleness is the longest lease that the node grants.
	MaxStaleness time.Duration
	// MaxRecordBytes bounds the record of which edge holds which key.
	MaxRecordBytes int64
}

// Downlinks are a node's ends of the links with its edges. Its methods are
// safe for concurrent use. Callbacks run under none of its locks.
type Downlinks struct {
	config      DownlinksConfig
	upstream    *Uplink // nil at an owner
	recordBytes atomic.Int64

	mu       sync.Mutex
	links    []*Downlink
	holders  map[*Holder]struct{} // those of the links, and clients
	graceEnd time.Time            // until then, edges without a link may hold a lease
	lastSync int64
	syncs    []*pendingSync
}

// A pendingSync waits for each holder that had a lease when it began.
type pendingSync struct {
	number    int64
	notBefore time.Time
	leaseEnds map[*Holder]time.Time
	done      func()
}

// NewDownlinks returns the links of a node that has just started: none, though
// edges may hold leases from before.
func NewDownlinks(config DownlinksConfig, now time.Time) *Downlinks {
	return &Downlinks{config: config, holders: map[*Holder]struct{}{}, graceEnd: now.Add(lengthened(config.MaxStaleness))}
}

// Open starts a link with an edge that holds nothing.
func (all *Downlinks) Open(now time.Time) *Downlink {
	d := &Downlink{
		box: outbox.New(frame.Exact, keepBytes), client: all.config.Engine.NewClient(nil),
		held: map[Name]struct{}{}, spokeAt: now,
	}
	d.Holder = all.NewHolder(func(number int64) {
		d.box.Write(0, func(out engine.Reply) { frame.Begin(out, "sync", number, 0) })
	})
	d.stopUsers = all.config.Users.Follow(d.sendUsers)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.links = append(all.links, d)
	return d
}

func (all *Downlinks) remove(d *Downlink) {
	d.Leave()
	all.mu.Lock()
	defer all.mu.Unlock()
	all.links = slices.DeleteFunc(all.links, func(other *Downlink) bool { return other == d })
}

// Figures returns how many edges hold a lease, and what the record of their keys occupies.
func (all *Downlinks) Figures(now time.Time) (edges int, recordBytes int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, d := range all.links {
		edges += int(engine.OneIf(d.leaseEnd.After(now)))
	}
	return edges, all.recordBytes.Load()
}

// view is what a lease passes on. At an edge that is only what is left of its own.
func (all *Downlinks) view(now time.Time) view {
	if all.upstream != nil {
		return all.upstream.lease.Load().at(now)
	}
	return view{bound: all.config.MaxStaleness, time: now}
}

// grant answers an edge's renewal.
func (all *Downlinks) grant(d *Downlink, received int64, now time.Time) {
	v := all.view(now)
	all.mu.Lock()
	defer all.mu.Unlock()
	d.extend(now)
	d.spokeAt = now
	d.box.Write(0, func(out engine.Reply) {
		frame.Begin(out, "lease", received, 3)
		out.Int(int64(v.bound))
		out.Int(int64(v.age))
		out.Int(v.time.UnixNano())
	})
}

// trimRecord keeps the record within its bound, at the cost of the edge that holds most.
func (all *Downlinks) trimRecord() {
	for all.recordBytes.Load() > all.config.MaxRecordBytes {
		var fullest *Downlink
		var most int64
		all.mu.Lock()
		for _, d := range all.links {
			d.mu.Lock()
			if d.heldBytes > most {
				fullest, most = d, d.heldBytes
			}
			d.mu.Unlock()
		}
		all.mu.Unlock()
		if fullest == nil {
			return
		}
		fullest.revoke(revokeBatch)
	}
}

// Sync calls done once no holder can serve a value that was replaced before now:
// each has applied its drops, with its own edges, or has lost its lease. That
// takes at most one lease.
func (all *Downlinks) Sync(now time.Time, done func()) {
	all.mu.Lock()
	all.lastSync++
	s := &pendingSync{number: all.lastSync, notBefore: all.graceEnd, leaseEnds: map[*Holder]time.Time{}, done: done}
	for h := range all.holders {
		if h.leaseEnd.After(now) {
			s.leaseEnds[h] = h.leaseEnd
			h.askSync(s.number)
		}
	}
	all.syncs = append(all.syncs, s)
	all.unlockAndFinishSyncs(now)
}

func (all *Downlinks) unlockAndFinishSyncs(now time.Time) {
	var finished []func()
	all.syncs = slices.DeleteFunc(all.syncs, func(s *pendingSync) bool {
		if now.Before(s.notBefore) {
			return false
		}
		for _, end := range s.leaseEnds {
			if now.Before(end) {
				return false
			}
		}
		finished = append(finished, s.done)
		return true
	})
	all.mu.Unlock()
	runAll(finished)
}

// Tick notices leases that have run out, and reassures edges whose renewals
// are stuck behind a large request.
func (all *Downlinks) Tick(now time.Time) {
	all.mu.Lock()
	for _, d := range all.links {
		if now.Sub(d.spokeAt) > heartbeat && d.box.Backlog() == 0 {
			d.spokeAt = now
			d.box.Write(0, func(out engine.Reply) { frame.Begin(out, "alive", 0, 0) })
		}
	}
	all.unlockAndFinishSyncs(now)
}
