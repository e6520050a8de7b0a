// Package frame reads and writes the files of a store: log segments and
// snapshots. Either is a header, and then frames back to back. Numbers are
// little-endian, and checksums are XXH64.
//
//	+-------------+-------------+------+------------------------+
//	| magic       | format      | salt | checksum of the header |
//	|      8      |      8      |  8   |           8            |
//	+-------------+-------------+------+------------------------+
//
//	+------+--------+--------+--------+-------------+----------+---------+
//	| kind | length | number | synced | payload sum | head sum | payload |
//	|  1   |   7    |   8    |   8    |      8      |    8     | length  |
//	+------+--------+--------+--------+-------------+----------+---------+
//
// The head sum covers the file's salt, which is random, and the 32 bytes before
// the sum. So a frame can be found past damage, and no user's value looks like one.
package frame

import (
	"crypto/rand"
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"
)

// Format is the version of the format that is written.
const Format = 1

// A Magic says what a file is.
type Magic string

// The files.
const (
	Log      Magic = "BRINKLOG"
	Snapshot Magic = "BRINKSNP"
)

// The sizes of what precedes a file's frames, and a frame's payload.
const (
	FileHeaderSize = 32
	HeadSize       = 40
)

// A Kind says what a frame's payload is.
type Kind byte

// The kinds of frames.
const (
	Effects Kind = 'E'
	End     Kind = 'Z' // of a snapshot
)

// A Head describes a frame.
type Head struct {
	Kind Kind
	// Number counts the frames of a snapshot, or of the whole log, from 1.
	Number uint64
	// Synced is the number of the last frame that was durable when this one was written.
	Synced uint64
}

type salt [8]byte

func (s salt) sum(head []byte) uint64 {
	var salted [HeadSize]byte
	copy(salted[copy(salted[:], s[:]):], head)
	return xxhash.Sum64(salted[:])
}

var le = binary.LittleEndian

// A Writer appends frames to a new file.
type Writer struct {
	file io.WriterAt
	salt salt
	end  int64
}

// NewWriter writes the file's header.
func NewWriter(file io.WriterAt, magic Magic) (*Writer, error) {
	w := &Writer{file: file, end: FileHeaderSize}
	rand.Read(w.salt[:])
	header := append(le.AppendUint64([]byte(magic), Format), w.salt[:]...)
	_, err := file.WriteAt(le.AppendUint64(header, xxhash.Sum64(header)), 0)
	return w, err
}

// End returns the offset of the next frame.
func (w *Writer) End() int64 { return w.end }

// Write appends a frame in one write. frame is HeadSize bytes of room, and then the payload.
func (w *Writer) Write(head Head, frame []byte) error {
	le.PutUint64(frame, uint64(head.Kind)|uint64(len(frame)-HeadSize)<<8)
	le.PutUint64(frame[8:], head.Number)
	le.PutUint64(frame[16:], head.Synced)
	le.PutUint64(frame[24:], xxhash.Sum64(frame[HeadSize:]))
	le.PutUint64(frame[32:], w.salt.sum(frame))
	_, err := w.file.WriteAt(frame, w.end)
	if err == nil {
		w.end += int64(len(frame))
	}
	return err
}
