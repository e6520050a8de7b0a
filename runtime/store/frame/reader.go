package frame

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// ErrHeader says that a file does not start as it should.
var ErrHeader = errors.New("the file's header is damaged, or is not Brink's")

// readBuffer is large enough that system calls cost little.
const readBuffer = 256 << 10

// A Reader goes through a file's frames.
type Reader struct {
	file    io.ReaderAt
	size    int64
	salt    salt
	in      *bufio.Reader
	offset  int64
	payload []byte
}

// A Frame is one that was read.
type Frame struct {
	Head
	Offset  int64
	Payload []byte // valid until the next is read
}

// End returns the offset that follows the frame.
func (f *Frame) End() int64 { return f.Offset + HeadSize + int64(len(f.Payload)) }

// NewReader checks the header of a file of this size.
func NewReader(file io.ReaderAt, size int64, magic Magic) (*Reader, error) {
	var header [FileHeaderSize]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if Magic(header[:8]) != magic || le.Uint64(header[24:]) != xxhash.Sum64(header[:24]) {
		return nil, ErrHeader
	}
	if format := le.Uint64(header[8:]); format != Format {
		return nil, fmt.Errorf("the file has format %d, and this version of Brink reads format %d: use a later version", format, Format)
	}
	r := &Reader{file: file, size: size, salt: salt(header[16:]), in: bufio.NewReaderSize(nil, int(min(size, readBuffer))+HeadSize)}
	r.moveTo(FileHeaderSize)
	return r, nil
}

func (r *Reader) moveTo(offset int64) {
	r.offset = offset
	r.in.Reset(io.NewSectionReader(r.file, offset, r.size-offset))
}

// Next returns the next intact frame, or io.EOF. It also returns how many
// other bytes it passed over that were not zero.
func (r *Reader) Next() (frame Frame, garbage int64, err error) {
	for r.offset < r.size {
		head, err := r.in.Peek(int(min(HeadSize, r.size-r.offset)))
		if err != nil {
			return frame, garbage, fmt.Errorf("reading at offset %d: %v", r.offset, err) //nolint:errorlint // An early io.EOF is no clean end.
		}
		if !r.starts(head) {
			if head[0] != 0 {
				garbage++
			}
			_, _ = r.in.Discard(1)
			r.offset++
			continue
		}
		frame, intact, err := r.read(head)
		if intact || err != nil {
			return frame, garbage, err
		}
		garbage += frame.End() - frame.Offset
	}
	return Frame{}, garbage, io.EOF
}

// starts reports whether a frame begins here, and has room in the file.
func (r *Reader) starts(head []byte) bool {
	return len(head) == HeadSize && head[0] != 0 && int64(le.Uint64(head)>>8) <= r.size-r.offset-HeadSize &&
		le.Uint64(head[32:]) == r.salt.sum(head)
}

func (r *Reader) read(head []byte) (frame Frame, intact bool, err error) {
	length, sum := int(le.Uint64(head)>>8), le.Uint64(head[24:])
	r.payload = slices.Grow(r.payload[:0], length)[:length]
	frame = Frame{Head{Kind(head[0]), le.Uint64(head[8:]), le.Uint64(head[16:])}, r.offset, r.payload}
	_, _ = r.in.Discard(HeadSize)
	if _, err := io.ReadFull(r.in, r.payload); err != nil {
		return frame, false, fmt.Errorf("reading at offset %d: %v", r.offset, err) //nolint:errorlint // As in Next.
	}
	r.offset = frame.End()
	return frame, xxhash.Sum64(r.payload) == sum, nil
}
