// Package store keeps a node's spaces on disk: as a log of their changes, which
// holds back each reply until it is safe, and as snapshots, which bound the log.
// docs/persistence.md has the promises and the format.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/settings"
)

// Config says what a Store keeps.
type Config struct {
	Engine *engine.Engine
	// Libraries are what the spaces hold besides keys: functions and users.
	Libraries engine.Annex
	Settings  *settings.Live
	Log       *slog.Logger
	// Stop asks the node's owner to close it, because its data is in doubt. It must not wait.
	Stop func()
}

// A Store is a node's persistence. Until Open, it answers its commands as a
// cache does. Its methods are safe for concurrent use, but for Open and Close.
type Store struct {
	engine    *engine.Engine
	libraries engine.Annex
	settings  *settings.Live
	log       *slog.Logger
	stopNode  func()

	dir     disk.Dir // nil in a cache
	spaces  []int    // those that it keeps
	policy  atomic.Pointer[policy]
	journal atomic.Pointer[journal] // nil while nothing is logged
	backup  backup

	// These belong to the goroutine of upkeep.
	lastNumber   uint64 // of any file
	segmentStart int64  // the journal's bytes when its segment began
	stopUpkeep   func()
	attention    wake.Bell

	naming sync.Mutex
	origin string // empty until it is asked for

	mu sync.Mutex
	status
}

// New registers the commands of persistence with an engine that has no client yet.
func New(config Config) *Store {
	s := &Store{
		engine: config.Engine, libraries: config.Libraries, settings: config.Settings, log: config.Log, stopNode: config.Stop,
		attention: wake.NewBell(),
	}
	s.lastSave = time.Now()
	current := s.settings.Get()
	for space := range current.Databases {
		if current.Keeps(space) {
			s.spaces = append(s.spaces, space)
		} else if current.Dir != "" {
			s.engine.Space(space).Unhold()
		}
	}
	s.engine.Register(engine.Family{Name: "server", Commands: slices.Concat(s.commands(), s.backupCommands())})
	return s
}

var errFewSpaces = errors.New("raise databases")

// Open loads a directory that no one else uses, and keeps it up to date until
// Close. No client or janitor of the engine may have run yet.
func (s *Store) Open(dir disk.Dir) error {
	s.dir = dir
	s.settings.Follow(func(current *settings.Settings) {
		s.policy.Store(newPolicy(current))
		s.attention.Ring()
	})
	l, outdated, err := s.load()
	if _, damaged := errors.AsType[*Damage](err); damaged {
		return fmt.Errorf("%w. Nothing was changed; `brink check %s` says what can be saved", err, dir.Path(""))
	} else if err != nil {
		return err
	}
	if err := s.forgetOrigin(l); err != nil {
		return err
	}
	next, err := l.settle()
	if err != nil {
		return err
	}
	s.lastNumber = next
	s.noteSnapshot(l.snapshotSize, s.engine.Counter(engine.Changes), -l.logSize)
	if outdated {
		err = s.snapshot(context.Background(), false)
	} else if s.settings.Get().Logs() {
		j := newJournal(s.engine.Log(), &s.policy)
		s.engine.Log().Between(j.begin)
		err = s.startJournal(j, next, l.last)
	}
	if errors.Is(err, syscall.ENOSPC) {
		s.refuseForGood(err)
	} else if err != nil {
		return err
	}
	s.noteLosses(l)
	s.startUpkeep()
	return nil
}

// load also reports whether the files speak of spaces that are no longer kept.
func (s *Store) load() (l *loader, outdated bool, err error) {
	started, kept := time.Now(), s.policy.Load().bySpace
	client := s.engine.NewClient(nil)
	defer client.Close()
	err = client.Load(func(apply func(*engine.Effect) error) error {
		l = newLoader(s.dir, func(effect *engine.Effect) error {
			if effect.OnReceipts() && (effect.Space >= len(kept) || kept[effect.Space] == settings.InMemory) {
				outdated = true
				return nil
			}
			if err := apply(effect); errors.Is(err, engine.ErrMissingSpace) {
				return fmt.Errorf("%w: %w", err, errFewSpaces)
			} else if err != nil {
				return err
			}
			outdated = outdated || kept[effect.Space] == settings.InMemory || string(effect.Args[0]) == engine.EffectSwap && len(s.spaces) < len(kept)
			return nil
		})
		return l.load()
	})
	if err != nil {
		return nil, false, err
	}
	if i := slices.IndexFunc(l.foreign, isRedisFile); i >= 0 && len(l.current()) == 0 {
		return nil, false, fmt.Errorf("%s is Redis's data, which Brink cannot read, so the node would start empty: "+
			"give it a dir of its own, and copy the keys from a running Redis with `brink import`", s.dir.Path(l.foreign[i]))
	}
	for space, durability := range kept {
		if durability == settings.InMemory && s.engine.Space(space).Usage().Keys+len(s.libraries.Export(nil, space)) > 0 {
			return nil, false, fmt.Errorf("%s holds data of space %d, which these settings would no longer keep: "+
				"start with the space as it was, and empty it with FLUSHDB and FUNCTION FLUSH first", s.dir.Path(""), space)
		}
	}
	s.describe(l, time.Since(started))
	return l, outdated, s.checkFill()
}

// fillSlack is the share of its limit by which a store that was full may load as larger than it was.
const fillSlack = 20

// checkFill keeps a node from evicting much of what it has just loaded.
func (s *Store) checkFill() error {
	for _, index := range s.spaces {
		space := s.engine.Space(index)
		switch fill := space.Fill(); {
		case fill.Used <= fill.Limit || space.Usage().Keys == 0:
		case space.Policy() == engine.NoEviction:
			s.log.Warn("the store is larger than maxmemory: all is loaded, and writes that need memory are refused", "space", index, "bytes", fill.Used, "maxmemory", fill.Limit)
		case fill.Used-fill.Limit <= fill.Limit/fillSlack:
			s.log.Warn("the store is a little larger than maxmemory, so keys will be evicted", "space", index, "bytes", fill.Used, "maxmemory", fill.Limit)
		default:
			return fmt.Errorf("%s needs %d bytes, but maxmemory is %d, and space %d would evict the rest for good: "+
				"raise maxmemory, and if you mean to evict, lower it with CONFIG SET", s.dir.Path(""), fill.Used, fill.Limit, index)
		}
	}
	return nil
}

func (s *Store) describe(l *loader, took time.Duration) {
	if l.tail.Bytes > 0 {
		s.log.Warn("dropped the torn tail of the log, which was being written when the node last stopped",
			"file", l.tail.Path, "offset", l.tail.Offset, "bytes", l.tail.Bytes)
	}
	if len(l.current()) > 0 {
		s.log.Info("loaded", "dir", s.dir.Path(""), "keys", usage(s.engine, s.spaces).Keys, "took", took.Round(time.Millisecond))
	}
}

func isRedisFile(name string) bool {
	return strings.HasSuffix(name, ".rdb") || strings.HasSuffix(name, ".aof") || name == "appendonlydir"
}

func usage(e *engine.Engine, spaces []int) (total engine.Usage) {
	for _, space := range spaces {
		u := e.Space(space).Usage()
		total.Keys, total.Bytes = total.Keys+u.Keys, total.Bytes+u.Bytes
	}
	return total
}

// startJournal gives a journal that has begun its first segment, or ends it.
func (s *Store) startJournal(j *journal, number, after uint64) error {
	first, err := newSegment(s.dir, number)
	if err != nil {
		j.detach()
		return err
	}
	j.start(first, after)
	s.segmentStart = 0
	s.journal.Store(j)
	return nil
}

// Close makes all that was written durable, and returns the error if that or
// the store has failed beyond serving reads. No client may be running.
func (s *Store) Close() error {
	s.backup.close()
	opened := s.stopUpkeep != nil
	if opened {
		s.stopUpkeep()
	}
	if j := s.journal.Swap(nil); j != nil {
		defer j.detach()
		return j.stop()
	}
	if now := s.read(); !opened || now.refusal != nil || !s.savesAtClose(now) {
		return now.fatal
	}
	return s.snapshot(context.Background(), false)
}

func (s *Store) savesAtClose(now status) bool {
	current := s.settings.Get()
	return !now.skipLastSave && s.unsaved(now) > 0 && (current.Logs() || len(current.SaveRules()) > 0)
}

// PrepareStop is SHUTDOWN's part: it takes the last snapshot while a failure can still keep the node up.
func (s *Store) PrepareStop(save, noSave bool) error {
	switch now := s.read(); {
	case noSave:
		s.update(func(now *status) { now.skipLastSave = true })
	case save || s.dir != nil && s.journal.Load() == nil && now.refusal == nil && s.savesAtClose(now):
		return s.Save()
	}
	return nil
}
