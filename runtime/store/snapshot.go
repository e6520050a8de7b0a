package store

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store/frame"
)

const (
	// snapshotFrame is how much of a snapshot is gathered for one write.
	snapshotFrame = 256 << 10
	// snapshotSync is how much is written between syncs, so that none of the log's waits behind a long one.
	snapshotSync = 2 << 20
	// Writes pile up during a sync. The next waits for catchUp times as many bytes, or a snapshot could hold little else.
	catchUp = 4
	// endSize is that of a snapshot's last payload: the number of the log's last frame that it holds, and the time.
	endSize = 16
)

// A snapshotWriter makes a file of the pieces of an engine.Copy.
type snapshotWriter struct {
	file   disk.File
	frames *frame.Writer
	buffer []byte
	number uint64
	syncAt int64 // where the next sync is due
	synced bool  // just now
}

func newSnapshotWriter(file disk.File) (*snapshotWriter, error) {
	frames, err := frame.NewWriter(file, frame.Snapshot)
	return &snapshotWriter{file: file, frames: frames, buffer: emptyFrame(nil), syncAt: snapshotSync}, err
}

func (w *snapshotWriter) add(piece engine.Effects) error {
	if w.synced {
		w.synced, w.syncAt = false, w.frames.End()+int64(max(snapshotSync, catchUp*len(piece)))
	}
	if w.buffer = append(spare.Grow(w.buffer, len(piece)), piece...); len(w.buffer) < snapshotFrame {
		return nil
	}
	if err := w.flush(frame.Effects); err != nil || w.frames.End() < w.syncAt {
		return err
	}
	w.synced = true
	return w.file.Sync()
}

func (w *snapshotWriter) flush(kind frame.Kind) error {
	w.number++
	err := w.frames.Write(frame.Head{Kind: kind, Number: w.number}, w.buffer)
	w.buffer = emptyFrame(w.buffer)
	return err
}

// end says which frame of the log comes next: the one that follows after.
func (w *snapshotWriter) end(after uint64) error {
	if err := w.flush(frame.Effects); err != nil {
		return err
	}
	w.buffer = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.buffer, after), uint64(time.Now().UnixMilli()))
	return w.flush(frame.End)
}

// writeSnapshot writes all of a copy. Once it is complete, finish cuts it, and says what the log goes on from.
func writeSnapshot(ctx context.Context, file disk.File, copying *engine.Copy, rests bool,
	finish func() (engine.Effects, uint64, error),
) (size int64, err error) {
	w, err := newSnapshotWriter(file)
	if err != nil {
		return 0, err
	}
	if _, err := copying.Drain(ctx, rests, func(piece engine.Effects) (bool, error) { return true, w.add(piece) }); err != nil {
		return 0, err
	}
	piece, after, err := finish()
	if err == nil {
		err = w.add(piece)
	}
	if err == nil {
		err = w.end(after)
	}
	return w.frames.End(), err
}

// A checkpoint is a snapshot that is being taken, and the segment that starts where it ends.
type checkpoint struct {
	*Store
	number   uint64
	copying  *engine.Copy
	logging  *journal // the one that runs, if any
	starting *journal // one that runs once the snapshot is published, if any
	logged   int64    // the bytes that logging had written at the cut
}

// snapshot makes all earlier files obsolete. If the log is wanted but is not on, it starts there.
func (s *Store) snapshot(ctx context.Context, rests bool) error {
	c := &checkpoint{Store: s, number: s.takeNumber(), copying: s.newCopy(s.spaces), logging: s.journal.Load()}
	if c.logging != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(c.logging.failed, func() { cancel(context.Cause(c.logging.failed)) })()
	}
	var size, changes int64
	err := disk.Publish(s.dir, fileName(snapshotPrefix, c.number), func(file disk.File) (err error) {
		size, err = writeSnapshot(ctx, file, c.copying, rests, func() (engine.Effects, uint64, error) {
			if err := file.Sync(); err != nil { // Replies may wait for the next sync, so keep it short.
				return nil, 0, err
			}
			changes = s.engine.Counter(engine.Changes)
			return c.cut()
		})
		return err
	})
	c.copying.Close()
	switch {
	case c.starting == nil:
	case err == nil:
		err = s.startJournal(c.starting, c.number, 0)
	default:
		c.starting.detach()
	}
	if err != nil {
		return err
	}
	s.noteSnapshot(size, changes, c.logged)
	return removeObsolete(s.dir)
}

func (c *checkpoint) cut() (piece engine.Effects, after uint64, err error) {
	if c.logging == nil {
		begin := func(engine.Position) {}
		if c.settings.Get().Logs() {
			c.starting = newJournal(c.engine.Log(), &c.policy)
			begin = c.starting.begin
		}
		piece, err = c.copying.Cut(begin)
		return piece, 0, err
	}
	next, err := newSegment(c.dir, c.number)
	if err != nil {
		return nil, 0, err
	}
	var at *cut
	if piece, err = c.copying.Cut(func(last engine.Position) { at = c.logging.cutHere(next, last) }); err == nil {
		err = c.logging.await(at)
	}
	if err != nil {
		_ = next.Close()
		return nil, 0, err
	}
	c.logged, c.segmentStart = at.bytes, at.bytes
	return piece, at.after, nil
}

func (s *Store) newCopy(spaces []int) *engine.Copy {
	return s.engine.NewCopy(engine.Selection{Spaces: spaces, End: engine.Slots, Annex: s.libraries})
}

func (s *Store) takeNumber() uint64 {
	s.lastNumber++
	return s.lastNumber
}
