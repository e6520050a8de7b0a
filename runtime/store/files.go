package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store/frame"
)

// Segments and snapshots share one series of numbers. Snapshot n holds all
// that the segments below n did.
const (
	segmentPrefix  = "log-"
	snapshotPrefix = "snapshot-"
)

func fileName(prefix string, number uint64) string { return fmt.Sprintf("%s%010d", prefix, number) }

func numberOf(prefix, name string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimPrefix(name, prefix), 10, 64)
	return number, err == nil && number > 0 && name == fileName(prefix, number)
}

// A listing is what a directory holds.
type listing struct {
	snapshot uint64   // the latest, or zero
	segments []uint64 // those that follow it, in order
	obsolete []string
	foreign  []string
}

func list(dir disk.Dir) (l listing, err error) {
	names, err := dir.List()
	for _, name := range names {
		if number, ok := numberOf(snapshotPrefix, name); ok {
			l.snapshot = max(l.snapshot, number)
		}
	}
	for _, name := range names {
		finished, isUnfinished := strings.CutSuffix(name, disk.Unfinished)
		segment, isSegment := numberOf(segmentPrefix, finished)
		snapshot, isSnapshot := numberOf(snapshotPrefix, finished)
		switch {
		case !isSegment && !isSnapshot:
			l.foreign = append(l.foreign, name)
		case isUnfinished || isSegment && segment < l.snapshot || isSnapshot && snapshot < l.snapshot:
			l.obsolete = append(l.obsolete, name)
		case isSegment:
			l.segments = append(l.segments, segment)
		}
	}
	slices.Sort(l.segments)
	return l, err
}

// current returns the names of the files that make up the store, in the order in which they load.
func (l listing) current() (names []string) {
	if l.snapshot > 0 {
		names = append(names, fileName(snapshotPrefix, l.snapshot))
	}
	for _, number := range l.segments {
		names = append(names, fileName(segmentPrefix, number))
	}
	return names
}

func removeObsolete(dir disk.Dir) error {
	l, err := list(dir)
	for _, name := range l.obsolete {
		if err == nil {
			err = dir.Remove(name)
		}
	}
	return err
}

func withFile(dir disk.Dir, name string, use func(file disk.File, size int64) error) error {
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	return use(file, size)
}

// A segment is a file of the log that is being written.
type segment struct {
	*frame.Writer
	disk.File
	padded int64 // where its zeros end
}

func newSegment(dir disk.Dir, number uint64) (*segment, error) {
	s, name := new(segment), fileName(segmentPrefix, number)
	err := disk.Publish(dir, name, func(file disk.File) (err error) {
		s.File = file
		s.Writer, err = frame.NewWriter(s, frame.Log)
		return err
	})
	if err == nil {
		s.File, err = dir.Open(name)
	}
	return s, err
}

// padding is how many zeros are written ahead of short frames. Syncing a frame
// that overwrites them changes none of the file system's own records, and so
// takes a fraction of the time.
const padding = 256 << 10

// pad follows a frame that was just written. If the disk is full, the next frame will say so.
func (s *segment) pad(frameSize int) {
	if s.End() > s.padded && frameSize < padding/8 {
		n, _ := s.WriteAt(make([]byte, padding), s.End())
		s.padded = s.End() + int64(n)
	}
}
