package link

import (
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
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
	// Vouch is nil unless the node is started for a cluster. It reports whether the node is a primary that no other can have replaced.
	Vouch func() bool
}

// Downlinks are a node's ends of the links with its edges. Its methods are
// safe for concurrent use. Callbacks run under none of its locks.
type Downlinks struct {
	config      DownlinksConfig
	upstream    *Upstream // nil at an owner
	boot        string    // new at each start
	fillers     sync.Pool
	recordBytes atomic.Int64

	mu       sync.Mutex
	chart    *Chart // nil at a node that is yet to be in its cluster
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
	all := &Downlinks{config: config, boot: rand.Text(), holders: map[*Holder]struct{}{}}
	all.fillers.New = func() any { return &filler{client: config.Engine.NewClient(nil)} }
	if all.Arriving(now); config.Vouch == nil {
		all.chart = &Chart{}
	}
	return all
}

// Refusal returns why the node can be no upstream, if it cannot.
func (all *Downlinks) Refusal() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.chart == nil:
		return engine.Error("CLUSTERDOWN this node is in no cluster yet")
	case all.config.Vouch == nil && !all.Vouches():
		return engine.Error("READONLY this node is a replica, and cannot grant leases: link to its primary")
	}
	return nil
}

// Vouches reports whether the node has had every change to the slots that it serves.
func (all *Downlinks) Vouches() bool {
	if all.config.Vouch == nil {
		return all.config.Engine.Mode(0) == engine.Served // A plain replica's slots are all alike.
	}
	return all.config.Vouch()
}

// Serves reports whether the node may tell an edge what a slot holds. Call it under the slot's lock.
func (all *Downlinks) Serves(slot engine.Slot) bool {
	return all.config.Engine.Mode(slot) == engine.Served && all.Vouches()
}

// ServesAll is Serves for runs of slots, as of some moment during the call.
func (all *Downlinks) ServesAll(runs []topology.Slots) bool {
	for _, slots := range runs {
		for slot := slots.First; slot < slots.End; slot++ {
			if all.config.Engine.Mode(slot) != engine.Served {
				return false
			}
		}
	}
	return all.Vouches()
}

// Mapped tells the edges of a new chart.
func (all *Downlinks) Mapped(chart *Chart) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.chart = chart
	all.tell(all.writeChart)
}

func (all *Downlinks) writeChart(out engine.Reply) {
	frame.Begin(out, "map", int64(all.chart.Version), 3)
	all.chart.write(out)
	out.BulkString(all.boot)
}

// Leaving tells the edges, ahead of any later lease, that the node no longer answers for some slots.
func (all *Downlinks) Leaving(slots topology.Slots) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.tell(func(out engine.Reply) {
		out.Array(2)
		out.BulkString("left")
		writeSlots(out, []topology.Slots{slots})
	})
}

func (all *Downlinks) tell(write func(engine.Reply)) {
	for _, d := range all.links {
		d.box.Write(0, write)
	}
}

// Arriving says that edges may hold leases for some of the node's slots from another node, or an earlier start.
func (all *Downlinks) Arriving(now time.Time) { all.AssumeLeases(all.config.MaxStaleness, now) }

// AssumeLeases makes each later Sync wait until a lease of this length, granted now, would be over.
func (all *Downlinks) AssumeLeases(length time.Duration, now time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.graceEnd = later(all.graceEnd, now.Add(Lengthened(length)))
}

// Open starts a link with an edge that holds nothing. The node must have no Refusal.
func (all *Downlinks) Open(now time.Time) *Downlink {
	d := &Downlink{box: outbox.New(frame.Exact, keepBytes), held: map[Name]struct{}{}, spokeAt: now}
	d.Holder = all.NewHolder(func(number int64) {
		d.box.Write(0, func(out engine.Reply) { frame.Begin(out, "sync", number, 0) })
	})
	d.stopUsers = all.config.Users.Follow(d.sendUsers)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.links = append(all.links, d)
	d.box.Write(0, all.writeChart)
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
	switch bound := all.config.MaxStaleness; {
	case all.upstream != nil:
		return all.upstream.view(now)
	case all.Vouches():
		return view{bound: bound, time: now}
	default:
		return view{bound: bound, age: bound, time: now}
	}
}

// grant answers an edge's renewal.
func (all *Downlinks) grant(d *Downlink, received int64, now time.Time) {
	var mark engine.Mark
	v := all.view(now)
	if all.upstream != nil {
		mark = all.upstream.mark()
	} else if v.fresh() {
		mark = all.config.Engine.Mark()
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if v.partlyFresh() && !d.Member() {
		d.extend(now)
	}
	d.spokeAt = now
	d.box.Write(0, func(out engine.Reply) { v.write(out, received, mark) })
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
