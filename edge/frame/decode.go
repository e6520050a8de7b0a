package frame

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	// MaxDepth is how deeply a client's frame may nest. Requests need three levels.
	MaxDepth = 8
	// MaxValues bounds the values in a client's frame, each of which takes 40
	// bytes to decode. It leaves room for a command with a million arguments.
	MaxValues = 1<<20 + 16

	// keptCells bounds what an idle decoder keeps of a large frame. It leaves up to spareCells to other decoders.
	keptCells, spareCells = 256, 1 << 16
)

var spareArrays sync.Pool // of *[]cell

var (
	errNotArray  = errors.New("a frame must be an array")
	errCutShort  = errors.New("the message ends inside a frame")
	errTooDeep   = fmt.Errorf("the frame nests more than %d deep", MaxDepth)
	errTooMany   = fmt.Errorf("the frame has more than %d values", MaxValues)
	errExtension = errors.New("unknown msgpack extension")
)

// A Decoder splits messages into frames. The zero value reads Msgpack. Exact
// frames come from a node, and are limited only by the size of their message.
type Decoder struct {
	Format Format
	// Shortcut, if set, sees the rest of a message before each frame, and returns how many bytes of whole frames it has dealt with.
	Shortcut func(rest []byte) (used int)

	frame   Frame
	cells   []cell
	used    int    // so many cells may refer to the message
	open    []int  // for each unfinished aggregate: in msgpack the values that follow it, in JSON its cell
	message []byte // what is left of it
	source  bytes.Reader
	values  msgpack.Decoder
}

// Each visits the frames of a message in order, until one is malformed or
// visit fails. The Frame is reused.
func (d *Decoder) Each(message []byte, visit func(*Frame) error) error {
	defer d.letGo()
	d.message = message
	for {
		if d.Shortcut != nil {
			d.message = d.message[d.Shortcut(d.message):]
		}
		if len(d.message) == 0 {
			return nil
		}
		d.cells, d.open = d.cells[:0], d.open[:0]
		var err error
		if d.Format == JSON {
			err = d.jsonFrame()
		} else {
			err = d.msgpackFrame()
		}
		switch d.used = max(d.used, len(d.cells)); {
		case err != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errCutShort
		case err != nil || len(d.cells) == 0:
			return err
		case d.cells[0].kind != kindArray:
			return errNotArray
		}
		d.frame = Frame{cells: d.cells[1:]}
		if err := visit(&d.frame); err != nil {
			return err
		}
	}
}

func (d *Decoder) letGo() {
	if clear(d.cells[:d.used]); cap(d.cells) > keptCells {
		if cap(d.cells) <= spareCells {
			spareArrays.Put(new(d.cells[:0]))
		}
		d.cells = nil
	}
	d.frame, d.message, d.used = Frame{}, nil, 0
}

// push adds a cell for the caller to set.
func (d *Decoder) push() *cell {
	n := len(d.cells)
	if n == cap(d.cells) {
		d.grow()
	}
	d.cells = d.cells[:n+1]
	return &d.cells[n]
}

func (d *Decoder) grow() {
	n := len(d.cells)
	if 2*n >= keptCells {
		if lent, found := spareArrays.Get().(*[]cell); found && cap(*lent) > n {
			d.cells = append(*lent, d.cells...)
			return
		}
	}
	d.cells = slices.Grow(d.cells, max(n, 1))
}

// check follows each push.
func (d *Decoder) check() error {
	switch {
	case d.Format == Exact:
	case len(d.cells) > MaxValues:
		return errTooMany
	case len(d.open) > MaxDepth:
		return errTooDeep
	}
	return nil
}

// msgpackFrame decodes the next frame. It never recurses, and
// allocates nothing on the word of a declared length.
func (d *Decoder) msgpackFrame() error {
	for left := 1; ; { // The values that the innermost aggregate lacks. Those of the others are in open.
		c := d.push()
		size := c.setCommon(d.message)
		if size == 0 {
			var err error
			if size, err = d.setRare(c); err != nil {
				return err
			}
		} else if err := d.check(); err != nil {
			return err
		}
		d.message, left = d.message[size:], left-1
		if c.kind >= kindArray && c.number > 0 {
			d.open, left = append(d.open, left), int(c.number)
		}
		for ; left == 0; left, d.open = d.open[len(d.open)-1], d.open[:len(d.open)-1] {
			if len(d.open) == 0 {
				return nil
			}
		}
	}
}

// setRare has the library decode the last cell, and returns its size.
func (d *Decoder) setRare(c *cell) (size int, err error) {
	d.source.Reset(d.message)
	defer d.source.Reset(nil)
	d.values.Reset(&d.source)
	if *c, err = d.msgpackCell(); err != nil {
		return 0, err
	}
	if c.kind == kindSet || c.kind == kindPush { // A tag: it says what its array is.
		last := len(d.cells) - 2
		if last < 0 || d.cells[last].kind != kindArray || d.cells[last].number == 0 {
			return 0, errExtension
		}
		d.cells[last].kind, d.cells[last].number = c.kind, d.cells[last].number-1
		d.cells, c.text = d.cells[:last+1], nil
	}
	return len(d.message) - d.source.Len(), d.check()
}

func (d *Decoder) msgpackCell() (cell, error) {
	code, err := d.values.PeekCode()
	switch {
	case err != nil:
		return cell{}, err
	case msgpcode.IsString(code) || msgpcode.IsBin(code): // A whole one is common.
		return cell{}, errCutShort
	case code == msgpcode.Uint64:
		n, err := d.values.DecodeUint64()
		if n > math.MaxInt64 {
			return cell{kind: kindText, text: strconv.AppendUint(nil, n, 10)}, err
		}
		return cell{kind: kindInt, number: int64(n)}, err
	case msgpcode.IsFixedNum(code) || code >= msgpcode.Uint8 && code <= msgpcode.Int64:
		n, err := d.values.DecodeInt64()
		return cell{kind: kindInt, number: n}, err
	case code == msgpcode.Array16 || code == msgpcode.Array32:
		length, err := d.values.DecodeArrayLen()
		return d.headerCell(kindArray, length, err)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		pairs, err := d.values.DecodeMapLen()
		return d.headerCell(kindMap, 2*pairs, err)
	case code == msgpcode.Float || code == msgpcode.Double:
		value, err := d.values.DecodeFloat64()
		return doubleCell(value), err
	case msgpcode.IsExt(code):
		id, length, err := d.values.DecodeExtHeader()
		if k := kind(id); err == nil && (k < kindError || k > kindPush || k == kindVerbatim && length < verbatimFormatBytes) {
			err = errExtension
		}
		return d.textCell(kind(id), length, err)
	}
	return cell{}, fmt.Errorf("the byte %#x starts no msgpack value", code)
}

func doubleCell(value float64) cell {
	return cell{kind: kindDouble, number: int64(math.Float64bits(value))}
}

// headerCell refuses more values than there are bytes left, since each takes at least one.
func (d *Decoder) headerCell(k kind, length int, err error) (cell, error) {
	if err == nil && (length < 0 || length > d.source.Len()) {
		err = errCutShort
	}
	return cell{kind: k, number: int64(length)}, err
}

func (d *Decoder) textCell(k kind, length int, err error) (cell, error) {
	if _, err := d.headerCell(k, length, err); err != nil {
		return cell{}, err
	}
	text := d.message[len(d.message)-d.source.Len():][:length:length]
	_, err = d.source.Seek(int64(length), io.SeekCurrent)
	return cell{kind: k, text: text}, err
}
