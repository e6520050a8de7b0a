package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store/frame"
)

// Damage is a place where a file is not as it was written.
type Damage struct {
	Path   string
	Offset int64
	Cause  error
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %v", d.Path, d.Offset, d.Cause)
}

func (d *Damage) Unwrap() error { return d.Cause }

// A TornTail is the part of the log that was being written when the node or the machine stopped.
type TornTail struct {
	Path          string
	Offset, Bytes int64
}

// A loader reads a directory, and changes nothing in it.
type loader struct {
	dir   disk.Dir
	apply func(*engine.Effect) error
	// through is the number of the last frame of the log to apply.
	through uint64
	// salvage makes it note damage and go on, with what is intact of the snapshot and the log up to its first gap.
	salvage  bool
	progress func(bytes int64)

	listing
	damage       []*Damage
	snapshotSize int64
	logSize      int64
	last         uint64 // the number of the last frame that was applied
	unnumbered   bool   // last is not known, because the snapshot's end is lost
	end          spot   // of that frame
	endsEmpty    bool   // it has no effects
	streams      streamNames
	tail         TornTail
	broken       bool // a frame is missing
	beyond       int  // intact frames after it
}

// A spot is a place in a segment.
type spot struct {
	segment uint64
	offset  int64
}

func newLoader(dir disk.Dir, apply func(*engine.Effect) error) *loader {
	return &loader{dir: dir, apply: apply, through: math.MaxUint64, progress: func(int64) {}, streams: streamNames{}}
}

func (l *loader) load() (err error) {
	if l.listing, err = list(l.dir); err != nil {
		return err
	}
	if l.snapshot > 0 {
		l.unnumbered = true
		err = l.read(fileName(snapshotPrefix, l.snapshot), frame.Snapshot, l.loadSnapshot)
	} else if len(l.segments) > 0 && l.segments[0] != 1 {
		l.unnumbered = true
		err = l.damaged(l.dir.Path(fileName(segmentPrefix, l.segments[0])), 0, errors.New("the snapshot or the log that came before it is missing"))
	}
	for _, number := range l.segments {
		if err == nil && l.last < l.through {
			err = l.read(fileName(segmentPrefix, number), frame.Log, func(path string, r *frame.Reader) error { return l.loadSegment(number, path, r) })
		}
	}
	return err
}

func (l *loader) damaged(path string, offset int64, cause error) error {
	damage := &Damage{path, offset, cause}
	if !l.salvage {
		return damage
	}
	l.damage = append(l.damage, damage)
	return nil
}

func (l *loader) read(name string, magic frame.Magic, load func(path string, r *frame.Reader) error) error {
	return withFile(l.dir, name, func(file disk.File, size int64) error {
		path := l.dir.Path(name)
		r, err := frame.NewReader(file, size, magic)
		if errors.Is(err, frame.ErrHeader) {
			return l.damaged(path, 0, err)
		}
		if err == nil {
			err = load(path, r)
		}
		if _, named := errors.AsType[*Damage](err); err != nil && !named {
			return fmt.Errorf("%s: %w", path, err)
		}
		return err
	})
}

var (
	errChecksum = errors.New("a record does not match its checksum, or is missing")
	errCutShort = errors.New("the snapshot does not end as it should")
)

func (l *loader) loadSnapshot(path string, r *frame.Reader) error {
	l.snapshotSize = frame.FileHeaderSize
	for number := uint64(1); ; number++ {
		f, garbage, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && garbage > 0:
			return l.damaged(path, l.snapshotSize, errChecksum)
		case errors.Is(err, io.EOF):
			return l.damaged(path, l.snapshotSize, errCutShort)
		case err == nil && f.Number != number:
			number, err = f.Number, l.damaged(path, l.snapshotSize, errChecksum)
		}
		if err != nil {
			return err
		}
		if l.snapshotSize = f.End(); f.Kind == frame.End && len(f.Payload) == endSize {
			l.last, l.unnumbered = binary.LittleEndian.Uint64(f.Payload), false
			return nil
		}
		if err := l.applyFrame(path, &f); err != nil {
			return err
		}
	}
}

// loadSegment tells damage from a torn tail by the frames that follow it: a
// frame that any of them knows to have been synced cannot be torn.
func (l *loader) loadSegment(number uint64, path string, r *frame.Reader) error {
	for offset := int64(frame.FileHeaderSize); l.last < l.through; {
		f, garbage, err := r.Next()
		if err == nil && l.unnumbered {
			l.last, l.unnumbered = f.Number-1, false
		}
		if err == nil && !l.broken && f.Number == l.last+1 {
			l.last, l.end, l.tail, offset = f.Number, spot{number, f.End()}, TornTail{}, f.End()
			l.logSize, l.endsEmpty = l.logSize+f.End()-f.Offset, len(f.Payload) == 0
			if err := l.applyFrame(path, &f); err != nil {
				return err
			}
			continue
		}
		if l.tail.Bytes == 0 {
			l.tail = TornTail{Path: path, Offset: offset}
		}
		if l.tail.Bytes += garbage; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		l.tail.Bytes += f.End() - f.Offset
		l.broken = true
		if l.beyond++; (f.Synced > l.last || f.Number <= l.last) && !l.reported(l.tail) {
			if err := l.damaged(l.tail.Path, l.tail.Offset, errChecksum); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) reported(tail TornTail) bool {
	last := len(l.damage) - 1
	return last >= 0 && l.damage[last].Path == tail.Path && l.damage[last].Offset == tail.Offset
}

func (l *loader) applyFrame(path string, f *frame.Frame) error {
	l.progress(f.End() - f.Offset)
	if f.Kind != frame.Effects {
		return fmt.Errorf("the record at offset %d is of a kind that this version of Brink does not know", f.Offset)
	}
	var first error
	err := engine.Effects(f.Payload).Each(func(effect *engine.Effect) error {
		l.streams.note(effect)
		err := l.apply(effect)
		if err != nil && l.salvage {
			first, err = err, nil
		}
		return err
	})
	switch err = errors.Join(first, err); {
	case err == nil, len(l.damage) > 0: // Earlier damage explains it.
		return nil
	case errors.Is(err, errFewSpaces):
		return err
	}
	return l.damaged(path, f.Offset, fmt.Errorf("a record cannot be applied: %w", err))
}

// settle makes the directory hold just what was loaded, and that durably. It returns the number for the next file.
func (l *loader) settle() (next uint64, err error) {
	if err := l.dir.Sync(); err != nil { // The snapshot must outlast what it makes obsolete.
		return 0, err
	}
	for _, number := range slices.Backward(l.segments) {
		if name := fileName(segmentPrefix, number); number <= l.end.segment {
			err = l.seal(name, number == l.end.segment)
		} else if err = l.dir.Remove(name); err == nil {
			err = l.dir.Sync() // Or a power cut could leave a log without its start.
		}
		if err != nil {
			return 0, err
		}
	}
	if err := removeObsolete(l.dir); err != nil {
		return 0, err
	}
	return max(l.snapshot, l.end.segment+1), nil
}

func (l *loader) seal(name string, last bool) error {
	return withFile(l.dir, name, func(file disk.File, size int64) error {
		if last && size > l.end.offset {
			if err := file.Truncate(l.end.offset); err != nil {
				return err
			}
		}
		return file.Sync()
	})
}
