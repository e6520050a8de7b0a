package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
)

const (
	// upkeepInterval is how often the store looks whether a snapshot is due.
	upkeepInterval = 100 * time.Millisecond
	// retryDelay is the time between automatic snapshots that fail.
	retryDelay = 5 * time.Second
	// Compaction rests for compactionRest times as long as it took, so that it costs a
	// busy node little, unless the log grows to busyGrowth times its limit meanwhile.
	compactionRest = 20
	busyGrowth     = 8
	// segmentSize keeps each file quick to remove.
	segmentSize = 256 << 20
)

// A job is a snapshot that someone has asked for.
type job struct {
	compaction bool // it shows in INFO as a rewrite of the log
	done       chan struct{}
	err        error
}

// status is guarded by the store's lock.
type status struct {
	running, queued *job
	lastSave        time.Time
	lastAttempt     time.Time
	lastTook        time.Duration
	lastErr         error
	saves, rewrites int

	// As of the last snapshot, or the load:
	snapshotSize int64
	dataSize     int
	changes      int64
	logged       int64 // the journal's bytes, less those of the log that it goes on from

	refusal      error // why the store takes no more writes
	fatal        error
	skipLastSave bool
}

func (s *Store) read() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *Store) update(change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

func (s *Store) noteSnapshot(size, changes, logged int64) {
	s.update(func(now *status) {
		now.snapshotSize, now.dataSize, now.changes, now.logged = size, usage(s.engine, s.spaces).Bytes, changes, logged
	})
}

func (s *Store) unsaved(now status) int64 { return s.engine.Counter(engine.Changes) - now.changes }

// logSize returns the bytes of log that follow the snapshot.
func (s *Store) logSize(now status) int64 {
	if j := s.journal.Load(); j != nil {
		return j.bytes.Load() - now.logged
	}
	return 0
}

const errNoDir engine.Error = "ERR this node keeps nothing on disk: start it with --dir, or take a copy with `brink backup`"

// request returns a snapshot that has yet to start.
func (s *Store) request(compaction bool) (next *job, err error) {
	if s.dir == nil {
		return nil, errNoDir
	}
	s.update(func(now *status) {
		if err = now.refusal; err == nil && now.queued == nil {
			now.queued = &job{compaction: compaction, done: make(chan struct{})}
		}
		next = now.queued
	})
	s.attention.Ring()
	return next, err
}

// Save returns once a snapshot of all that was written before the call is on disk.
func (s *Store) Save() error {
	next, err := s.request(false)
	if err != nil {
		return err
	}
	<-next.done
	return next.err
}

func (s *Store) startUpkeep() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.stopUpkeep = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		ticker := time.NewTicker(upkeepInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			var failed <-chan struct{}
			if j := s.journal.Load(); j != nil {
				failed = j.failed.Done()
			}
			select {
			case <-ctx.Done():
			case <-failed:
			case <-s.attention:
			case <-ticker.C:
			}
			s.tendLog()
			s.tendSnapshots(ctx)
		}
	})
}

// tendLog ends a journal that has failed or is no longer wanted, and starts a segment when one is full.
func (s *Store) tendLog() {
	switch j := s.journal.Load(); {
	case j == nil:
	case j.failed.Err() != nil || !s.settings.Get().Logs():
		if err := j.stop(); err != nil {
			s.rewind(j, err)
		} else {
			j.detach()
		}
		s.journal.Store(nil)
	case j.bytes.Load()-s.segmentStart > segmentSize:
		next, err := newSegment(s.dir, s.takeNumber())
		if err != nil {
			j.fail(err)
			return
		}
		s.segmentStart = j.bytes.Load()
		j.log.Between(func(last engine.Position) { j.cutHere(next, last) })
	}
}

func (s *Store) tendSnapshots(ctx context.Context) {
	if now := s.read(); now.lastErr == nil || time.Since(now.lastAttempt) > retryDelay {
		if compact := s.compactionDue(now); compact || s.saveDue(now) {
			_, _ = s.request(compact) // It is refused only if the store has failed.
		}
	}
	var (
		next    *job
		refusal error
	)
	s.update(func(now *status) { next, refusal, now.running, now.queued = now.queued, now.refusal, now.queued, nil })
	if next != nil {
		defer close(next.done)
		started := time.Now()
		if next.err = refusal; refusal == nil {
			next.err = s.snapshot(ctx, true)
		}
		s.finish(next, started)
	}
	if now := s.read(); now.refusal == nil {
		s.refuse(s.snapshotRefusal(now))
	}
}

func (s *Store) finish(done *job, started time.Time) {
	took := time.Since(started)
	s.update(func(now *status) {
		now.running, now.lastAttempt, now.lastTook, now.lastErr = nil, time.Now(), took, done.err
		if done.err != nil {
			return
		}
		if now.lastSave = now.lastAttempt; done.compaction {
			now.rewrites++
		} else {
			now.saves++
		}
	})
	switch {
	case done.err == nil:
		s.log.Info("saved a snapshot", "bytes", s.read().snapshotSize, "took", took.Round(time.Millisecond))
	case !errors.Is(done.err, context.Canceled):
		s.log.Error("a snapshot failed", "error", done.err)
	}
}

// compactionDue keeps the files in proportion to the data, whether the log has grown or the data has shrunk.
func (s *Store) compactionDue(now status) bool {
	current, logSize := s.settings.Get(), s.logSize(now)
	switch {
	case s.journal.Load() == nil:
		return current.Logs() // The log can only start from a snapshot.
	case current.CompactPercent == 0 || logSize == 0 || now.snapshotSize+logSize < int64(current.CompactMinSize):
		return false
	}
	limit := max(int64(current.CompactMinSize), now.snapshotSize/100*int64(current.CompactPercent))
	if time.Since(now.lastAttempt) < compactionRest*now.lastTook {
		return logSize >= busyGrowth*limit
	}
	return logSize >= limit || usage(s.engine, s.spaces).Bytes < now.dataSize/2
}

func (s *Store) saveDue(now status) bool {
	return s.snapshotRefusal(now) != "" || slices.ContainsFunc(s.settings.Get().SaveRules(), func(rule settings.SaveRule) bool {
		return s.unsaved(now) >= max(1, rule.Changes) && time.Since(now.lastSave) >= rule.After
	})
}

// snapshotRefusal returns why writes are refused, if snapshots are all that would keep them and those fail.
func (s *Store) snapshotRefusal(now status) engine.Error {
	current := s.settings.Get()
	if now.lastErr == nil || s.journal.Load() != nil || !current.StopWrites || !current.Logs() && len(current.SaveRules()) == 0 {
		return ""
	}
	return engine.Error(fmt.Sprintf("MISCONF writes are refused until a snapshot succeeds, because the last one failed: %v", now.lastErr))
}

func (s *Store) refuse(reason engine.Error) {
	for _, space := range s.spaces {
		s.engine.Space(space).RefuseWrites(reason)
	}
}

func (s *Store) refuseForGood(cause error) {
	reason := engine.Error(fmt.Sprintf("MISCONF writes are refused, because the log could not be written (%v). Fix the disk, and restart the node", cause))
	s.log.Error("the log could not be written, so the node serves only reads: fix the disk, and restart it", "error", cause)
	s.update(func(now *status) { now.refusal = reason })
	s.refuse(reason)
}

// rewind takes the spaces back to what a failed journal had released.
func (s *Store) rewind(j *journal, cause error) {
	s.refuseForGood(cause)
	client := s.engine.NewClient(nil)
	defer client.Close()
	err := client.Rewind(j.hold, s.spaces, func(apply func(*engine.Effect) error) error {
		for _, space := range s.spaces {
			if err := s.libraries.Clear(nil, space).Each(apply); err != nil {
				return err
			}
		}
		l := newLoader(s.dir, apply)
		l.through = j.released.number
		if err := l.load(); err != nil {
			return err
		}
		if l.last != l.through {
			return errors.New("the log has lost records that were acknowledged")
		}
		j.log.Unsubscribe(j)
		return nil
	})
	if err != nil {
		s.update(func(now *status) {
			now.fatal = fmt.Errorf("the log could not be written (%w), nor the data read back: %w", cause, err)
		})
		s.stopNode()
	}
}
