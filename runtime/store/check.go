package store

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/scripts"
)

// Findings are what Check makes of a directory.
type Findings struct {
	Files []string
	// Keys is how many a node would start with, after a repair if there is damage.
	Keys   int
	Damage []*Damage
	// LeftOut counts the intact records that follow a gap in the log, and so cannot be applied.
	LeftOut int
	// Tail has no Bytes if the log ends cleanly.
	Tail TornTail
	// Originals are the copies that a repair has made of the files.
	Originals []string
}

// original marks the copy of a file as it was before a repair.
const original = ".original"

// Check loads a directory that no one else uses, as a node would but past any
// damage. It changes nothing, unless repair is set and there is damage: then it
// copies the files, and puts a snapshot of what it has loaded in their place.
func Check(dir disk.Dir, repair bool, progress Progress) (found Findings, err error) {
	total, err := storedBytes(dir)
	if err != nil {
		return found, err
	}
	defaults := settings.Default()
	e := engine.New(engine.Config{Clock: time.Now, Spaces: settings.MaxDatabases, Families: family.All()})
	defer e.Close()
	code, err := scripts.New(e, scripts.Limits{Timeout: defaults.ScriptTimeout, Memory: defaults.ScriptMemory}, slog.New(slog.DiscardHandler))
	if err != nil {
		return found, err
	}
	defer code.Close()
	annex := engine.Annexes{code.Libraries(), acl.Register(e, 0)}

	var (
		l    *loader
		done int64
	)
	err = e.NewClient(nil).Load(func(apply func(*engine.Effect) error) error {
		l = newLoader(dir, apply)
		l.salvage, l.progress = true, func(bytes int64) {
			done += bytes
			progress(done, total)
		}
		return l.load()
	})
	if err != nil {
		return found, err
	}
	all := engine.Selection{End: engine.Slots, Annex: annex}
	for space := range e.Spaces() {
		if e.Space(space).Usage().Keys+len(all.Annex.Export(nil, space)) > 0 {
			all.Spaces = append(all.Spaces, space)
		}
	}
	found = Findings{Files: l.current(), Keys: usage(e, all.Spaces).Keys, Damage: l.damage, LeftOut: l.beyond, Tail: l.tail}
	if repair && len(found.Damage) > 0 {
		copying := e.NewCopy(all)
		defer copying.Close()
		found.Originals, err = replaceFiles(dir, l.listing, copying)
	}
	return found, err
}

func storedBytes(dir disk.Dir) (total int64, err error) {
	l, err := list(dir)
	if err == nil && len(l.current()) == 0 {
		err = fmt.Errorf("%s holds no store: it has no file named %s... or %s...", dir.Path(""), snapshotPrefix, segmentPrefix)
	}
	for _, name := range l.current() {
		if err == nil {
			err = withFile(dir, name, func(_ disk.File, size int64) error {
				total += size
				return nil
			})
		}
	}
	return total, err
}

func replaceFiles(dir disk.Dir, old listing, copying *engine.Copy) (originals []string, err error) {
	for _, name := range old.current() {
		err := withFile(dir, name, func(from disk.File, size int64) error {
			return disk.Publish(dir, name+original, func(to disk.File) error {
				_, err := io.Copy(io.NewOffsetWriter(to, 0), io.NewSectionReader(from, 0, size))
				return err
			})
		})
		if err != nil {
			return nil, err
		}
		originals = append(originals, name+original)
	}
	number := slices.Max(append(old.segments, old.snapshot)) + 1
	err = disk.Publish(dir, fileName(snapshotPrefix, number), func(file disk.File) error {
		_, err := writeSnapshot(context.Background(), file, copying, false, func() (engine.Effects, uint64, error) { return nil, 0, nil })
		return err
	})
	if err != nil {
		return nil, err
	}
	return originals, removeObsolete(dir)
}
