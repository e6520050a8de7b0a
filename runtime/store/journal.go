package store

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
	"github.com/brinkcache/brink/engine/watchdog"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/store/frame"
)

// A journal writes the engine's log to disk, and holds back replies until it
// has. Whatever commits while one group is being written makes up the next.
type journal struct {
	log    *engine.Log
	hold   *engine.Hold
	policy *atomic.Pointer[policy]

	// These are guarded by the log's lock.
	begun  bool
	woken  bool
	open   group
	sealed []group
	effect engine.Effect

	// These belong to the writer.
	segment  *segment
	spare    []byte
	dirty    int // bytes since it last asked for a sync
	released struct {
		number uint64
		end    int64 // in segment
	}

	written, synced atomic.Uint64 // numbers of frames
	bytes           atomic.Int64  // written since the start

	inWrite, inSync watchdog.Watchdog

	syncing  sync.Mutex
	mu       sync.Mutex
	unsynced []*segment // the last is the writer's

	wake     chan struct{}
	syncNow  chan chan struct{}
	stopping chan struct{}
	running  sync.WaitGroup
	// failed is done, with the cause, once a write or a sync has failed.
	failed context.Context
	fail   context.CancelCauseFunc
}

// A group is the batches that are released together. Most have one frame.
type group struct {
	earlier [][]byte // frames
	frame   []byte   // room for its head, then effects
	urgent  bool     // it must be synced before it is released
	last    engine.Position
	cut     *cut // that follows it, if any
}

// A cut is where one segment ends and the next begins.
type cut struct {
	next *segment
	done chan struct{}
	// Once it is done, these are the journal's written and bytes as they were there.
	after uint64
	bytes int64
}

const (
	// keptFrame bounds the buffers that outlive their frames.
	keptFrame = spare.MaxBytes
	// fullFrame is long enough to be written alone, while it is in the processor's cache.
	fullFrame = 100 << 10
	// maxFrame bounds a frame of several batches, so that its buffer need not grow, and is used again.
	maxFrame = 1 << 20
	// syncInterval is the second of everysec.
	syncInterval = time.Second
	// maxDirty is how much everysec writes before it syncs early.
	maxDirty = 2 << 20
	// hangLimit is longer than a busy disk takes for one write or sync.
	hangLimit = 5 * time.Second
)

// newJournal holds the log, but ignores it until begin.
func newJournal(log *engine.Log, policy *atomic.Pointer[policy]) *journal {
	j := &journal{
		log: log, policy: policy, open: group{frame: emptyFrame(nil)}, spare: emptyFrame(nil),
		wake: make(chan struct{}, 1), syncNow: make(chan chan struct{}), stopping: make(chan struct{}),
	}
	j.failed, j.fail = context.WithCancelCause(context.Background())
	log.Subscribe(j)
	j.hold = log.Hold()
	return j
}

func emptyFrame(buffer []byte) []byte {
	return append(spare.Empty(buffer, keptFrame), make([]byte, frame.HeadSize)...)
}

// begin makes the next batch the journal's first. It needs the log's lock.
func (j *journal) begin(engine.Position) {
	j.begun = true
	j.wakeWriter()
}

// start lets the journal write, with the frames numbered on from after.
func (j *journal) start(first *segment, after uint64) {
	j.segment, j.unsynced, j.released.number, j.released.end = first, []*segment{first}, after, first.End()
	j.written.Store(after)
	j.synced.Store(after)
	j.running.Go(j.writeAll)
	j.running.Go(j.syncRegularly)
}

// Committed implements engine.Consumer.
func (j *journal) Committed(batch engine.Batch) {
	if !j.begun {
		return
	}
	if g := &j.open; len(g.frame)+len(batch.Effects) > maxFrame && len(g.frame) > frame.HeadSize {
		g.earlier, g.frame = append(g.earlier, g.frame), emptyFrame(spare.Take(maxFrame))
	}
	if p := j.policy.Load(); p.uniform {
		j.add(batch.Effects, p.bySpace[0])
	} else {
		for effect, rest := engine.Effects(nil), batch.Effects; len(rest) > 0; {
			effect, rest = rest.Cut(&j.effect)
			j.add(effect, p.bySpace[j.effect.Space])
		}
	}
	j.wakeWriter()
}

func (j *journal) add(effects engine.Effects, durability settings.Durability) {
	if durability != settings.InMemory {
		j.open.frame = append(spare.Grow(j.open.frame, len(effects)), effects...)
		j.open.urgent = j.open.urgent || durability == settings.SyncAlways
	}
}

func (j *journal) wakeWriter() {
	if !j.woken {
		j.woken = true
		j.wake <- struct{}{} // It has room: the writer clears woken after it receives.
	}
}

// cutHere sends the batches from now on to another segment. It needs the log's lock.
func (j *journal) cutHere(next *segment, last engine.Position) *cut {
	c := &cut{next: next, done: make(chan struct{})}
	j.open.last, j.open.cut = last, c
	j.sealed, j.open = append(j.sealed, j.open), group{frame: emptyFrame(nil)}
	j.wakeWriter()
	return c
}

// await returns once all before the cut is released.
func (j *journal) await(c *cut) error {
	select {
	case <-c.done:
		return nil
	case <-j.failed.Done():
		return context.Cause(j.failed)
	}
}

func (j *journal) writeAll() {
	for stop := false; !stop && j.failed.Err() == nil; {
		select {
		case <-j.wake:
			j.gather()
		case <-j.stopping:
			stop = true
		}
		var (
			sealed []group
			latest group
		)
		j.log.Between(func(last engine.Position) {
			sealed, latest = j.sealed, j.open
			j.sealed, j.open, latest.last = nil, group{frame: j.spare}, last
			j.woken = stop
		})
		for i := range sealed {
			j.commit(&sealed[i])
		}
		j.commit(&latest)
		j.spare = emptyFrame(latest.frame)
	}
}

// gather lets the clients that are ready to run join the frame, unless that would save nothing.
func (j *journal) gather() {
	var full bool
	j.log.Between(func(engine.Position) {
		full = !j.open.urgent && (len(j.open.frame) >= fullFrame || j.open.earlier != nil)
	})
	if !full {
		runtime.Gosched()
	}
}

func (j *journal) commit(g *group) {
	before := j.bytes.Load()
	for _, earlier := range g.earlier {
		j.write(earlier)
		spare.Give(earlier)
	}
	if len(g.frame) > frame.HeadSize {
		j.write(g.frame)
	}
	switch size := int(j.bytes.Load() - before); {
	case size == 0:
	case g.urgent:
		j.segment.pad(size)
		j.sync()
	default:
		j.syncInTime(size)
	}
	if j.failed.Err() != nil {
		return
	}
	j.hold.Release(g.last)
	if g.cut != nil {
		j.segment, g.cut.after, g.cut.bytes = g.cut.next, j.written.Load(), j.bytes.Load()
		j.mu.Lock()
		j.unsynced = append(j.unsynced, j.segment)
		j.mu.Unlock()
		close(g.cut.done)
	}
	j.released.number, j.released.end = j.written.Load(), j.segment.End()
}

// syncInTime keeps each sync short, because the system writes back on the caller's core.
func (j *journal) syncInTime(written int) {
	if j.dirty += written; j.dirty >= maxDirty && j.policy.Load().everySecond {
		select {
		case j.syncNow <- make(chan struct{}):
			j.dirty = 0
		default:
		}
	}
}

func (j *journal) write(payload []byte) {
	if j.failed.Err() != nil {
		return
	}
	head := frame.Head{Kind: frame.Effects, Number: j.written.Load() + 1, Synced: j.synced.Load()}
	if err := j.inWrite.Do(func() error { return j.segment.Write(head, payload) }); err != nil {
		j.fail(err)
		return
	}
	j.written.Store(head.Number)
	j.bytes.Add(int64(len(payload)))
}

// sync makes all that has been written durable. It is never tried again after
// a failure, because the system may have dropped the bytes by then.
func (j *journal) sync() {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	written := j.written.Load()
	j.mu.Lock()
	segments := j.unsynced
	j.unsynced = segments[len(segments)-1:]
	j.mu.Unlock()
	for i, s := range segments {
		if (written > j.synced.Load() || len(segments) > 1) && j.failed.Err() == nil {
			if err := j.inSync.Do(s.Sync); err != nil {
				j.fail(err)
			}
		}
		if i < len(segments)-1 {
			_ = s.Close()
		}
	}
	if j.failed.Err() == nil {
		j.synced.Store(written)
	}
}

func (j *journal) hangs() bool { return j.inWrite.Overdue(hangLimit) || j.inSync.Overdue(hangLimit) }

// retiring reports whether a segment that has ended waits to be synced and closed.
func (j *journal) retiring() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.unsynced) > 1
}

func (j *journal) syncRegularly() {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if j.policy.Load().everySecond || j.retiring() {
				j.sync()
			}
		case done := <-j.syncNow:
			j.sync()
			close(done)
		case <-j.stopping:
			return
		}
	}
}

// flush reports whether all that is released was made durable before ctx ended.
func (j *journal) flush(ctx context.Context) bool {
	done := make(chan struct{})
	select {
	case j.syncNow <- done:
	case <-j.stopping:
		return false
	case <-ctx.Done():
		return false
	}
	select {
	case <-done:
		return j.failed.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// stop writes what has been committed, and closes the files. The log stays held.
func (j *journal) stop() error {
	close(j.stopping)
	j.running.Wait()
	if j.sync(); j.bytes.Load() > 0 {
		j.write(emptyFrame(nil)) // It says that the frame before it was synced, so damage there is no torn tail.
		j.sync()
	}
	if j.failed.Err() != nil {
		_ = j.segment.Truncate(j.released.end) // What follows may be readable without being on disk.
	}
	_ = j.segment.Close()
	return context.Cause(j.failed)
}

// detach ends the journal's hold, and its subscription.
func (j *journal) detach() {
	j.hold.Drop()
	j.log.Unsubscribe(j)
}

// A policy is the durability of each space.
type policy struct {
	bySpace     []settings.Durability
	uniform     bool
	everySecond bool // for some space
}

func newPolicy(s *settings.Settings) *policy {
	p := &policy{uniform: true}
	for space := range s.Databases {
		durability := s.Durability(space)
		p.bySpace = append(p.bySpace, durability)
		p.uniform = p.uniform && durability == p.bySpace[0]
		p.everySecond = p.everySecond || durability == settings.SyncEverySecond
	}
	return p
}
