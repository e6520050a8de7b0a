package frame

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/engine"
)

const (
	// MaxDepth is how deeply a client's frame may nest. Requests need three levels.
	MaxDepth = 8
	// MaxValues bounds the values in a client's frame, each of which takes 40
	// bytes to decode. It leaves room for a command with a million arguments.
	MaxValues = 1<<20 + 16

	// keptCells bounds what an idle decoder keeps of a large frame.
	keptCells = 256
)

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
	used    bool  // cells may refer to the message
	open    []int // for each unfinished aggregate: in msgpack the values it lacks, in JSON its cell
	message []byte
	source  bytes.Reader
	values  msgpack.Decoder
}

// Each visits the frames of a message in order, until one is malformed or
// visit fails. The Frame is reused.
func (d *Decoder) Each(message []byte, visit func(*Frame) error) error {
	defer d.letGo()
	d.message = message
	d.source.Reset(message)
	d.values.Reset(&d.source)
	for {
		if d.Shortcut != nil {
			_, _ = d.source.Seek(int64(d.Shortcut(message[len(message)-d.source.Len():])), io.SeekCurrent)
		}
		d.cells, d.open = d.cells[:0], d.open[:0]
		var err error
		if d.Format == JSON {
			err = d.jsonFrame()
		} else {
			err = d.msgpackFrame()
		}
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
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
	if cap(d.cells) > keptCells {
		d.cells = nil
	}
	if d.used {
		clear(d.cells[:cap(d.cells)])
	}
	d.used = false
	d.frame, d.message = Frame{}, nil
	d.source.Reset(nil)
}

func (d *Decoder) add(c cell) error {
	d.cells, d.used = append(d.cells, c), true
	switch {
	case d.Format == Exact:
	case len(d.cells) > MaxValues:
		return errTooMany
	case len(d.open) > MaxDepth:
		return errTooDeep
	}
	return nil
}

// msgpackFrame decodes the next frame, if there is one. It never recurses, and
// allocates nothing on the word of a declared length.
func (d *Decoder) msgpackFrame() error {
	if d.source.Len() == 0 {
		return nil
	}
	for {
		c, found := d.shortCell()
		if !found {
			var err error
			if c, err = d.msgpackCell(); err != nil {
				return err
			}
		}
		if c.kind == kindSet || c.kind == kindPush { // A tag: it says what its array is.
			if len(d.cells) == 0 || d.cells[len(d.cells)-1].kind != kindArray || d.cells[len(d.cells)-1].number == 0 {
				return errExtension
			}
			array := &d.cells[len(d.cells)-1]
			array.kind, array.number = c.kind, array.number-1
		} else if err := d.add(c); err != nil {
			return err
		}
		if len(d.open) > 0 {
			d.open[len(d.open)-1]--
		}
		if c.children() > 0 {
			d.open = append(d.open, c.children())
		}
		for len(d.open) > 0 && d.open[len(d.open)-1] == 0 {
			d.open = d.open[:len(d.open)-1]
		}
		if len(d.open) == 0 {
			return nil
		}
	}
}

// shortCell decodes the values of which most requests are made, at a third of the library's cost.
func (d *Decoder) shortCell() (c cell, found bool) {
	rest := d.message[len(d.message)-d.source.Len():]
	if len(rest) == 0 {
		return c, false
	}
	size := 1
	switch code := rest[0]; {
	case code <= msgpcode.PosFixedNumHigh:
		c = cell{kind: kindInt, number: int64(code)}
	case msgpcode.IsFixedArray(code):
		c = cell{kind: kindArray, number: int64(code & msgpcode.FixedArrayMask)}
	case msgpcode.IsFixedString(code) && int(code&msgpcode.FixedStrMask) < len(rest):
		size += int(code & msgpcode.FixedStrMask)
		c = cell{kind: kindText, text: rest[1:size:size]}
	default:
		return c, false
	}
	_, _ = d.source.Seek(int64(size), io.SeekCurrent)
	return c, true
}

func (d *Decoder) msgpackCell() (cell, error) {
	code, err := d.values.PeekCode()
	switch {
	case err != nil:
		return cell{}, err
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		length, err := d.values.DecodeBytesLen()
		return d.textCell(kindText, length, err)
	case code == msgpcode.Uint64:
		n, err := d.values.DecodeUint64()
		if n > math.MaxInt64 {
			return cell{kind: kindText, text: strconv.AppendUint(nil, n, 10)}, err
		}
		return cell{kind: kindInt, number: int64(n)}, err
	case msgpcode.IsFixedNum(code) || code >= msgpcode.Uint8 && code <= msgpcode.Int64:
		n, err := d.values.DecodeInt64()
		return cell{kind: kindInt, number: n}, err
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		length, err := d.values.DecodeArrayLen()
		return d.headerCell(kindArray, length, err)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		pairs, err := d.values.DecodeMapLen()
		return d.headerCell(kindMap, 2*pairs, err)
	case code == msgpcode.Nil:
		return cell{kind: kindNull}, d.values.DecodeNil()
	case code == msgpcode.True || code == msgpcode.False:
		value, err := d.values.DecodeBool()
		return cell{kind: kindBool, number: engine.OneIf(value)}, err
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
