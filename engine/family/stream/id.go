package stream

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/brinkcache/brink/engine"
)

// An ID names an entry. IDs rise along a stream, and no entry has the zero ID.
type ID struct{ Millis, Sequence uint64 }

// MaxIDLength is enough room for ID.Append.
const MaxIDLength = 41

// maxIDText bounds an ID that is padded with zeros, as in Redis.
const maxIDText = 127

const (
	errBadID    engine.Error = "ERR Invalid stream ID specified as stream command argument"
	errBadStart engine.Error = "ERR invalid start ID for the interval"
	errBadEnd   engine.Error = "ERR invalid end ID for the interval"
)

var maxID = ID{math.MaxUint64, math.MaxUint64}

// ParseID reads "millis-sequence", or "millis" with a sequence of zero.
func ParseID(text []byte) (ID, error) { return parseID(text, 0) }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	_, borrow := bits.Sub64(id.Sequence, other.Sequence, 0)
	_, borrow = bits.Sub64(id.Millis, other.Millis, borrow)
	return borrow != 0
}

// Append appends the ID as "millis-sequence".
func (id ID) Append(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.Millis, 10), '-'), id.Sequence, 10)
}

// String returns the ID as "millis-sequence".
func (id ID) String() string { return string(id.Append(nil)) }

// text returns the ID in scratch memory.
func (id ID) text(tx *engine.Tx) []byte { return id.Append(tx.Scratch(MaxIDLength)[:0]) }

// next returns the following ID, and false if there is none.
func (id ID) next() (ID, bool) {
	sequence, carry := bits.Add64(id.Sequence, 1, 0)
	millis, carry := bits.Add64(id.Millis, 0, carry)
	return ID{millis, sequence}, carry == 0
}

// previous returns the preceding ID, and false if there is none.
func (id ID) previous() (ID, bool) {
	sequence, borrow := bits.Sub64(id.Sequence, 1, 0)
	millis, borrow := bits.Sub64(id.Millis, 0, borrow)
	return ID{millis, sequence}, borrow == 0
}

func later(a, b ID) ID {
	if a.Less(b) {
		return b
	}
	return a
}

func parseID(text []byte, defaultSequence uint64) (ID, error) {
	id := ID{Sequence: defaultSequence}
	millis, rest, ok := cutNumber(text)
	if id.Millis = millis; ok && len(rest) > 0 && rest[0] == '-' {
		id.Sequence, rest, ok = cutNumber(rest[1:])
	}
	if !ok || len(rest) > 0 || len(text) > maxIDText {
		return ID{}, errBadID
	}
	return id, nil
}

// cutNumber reads a number as C's strtoull does: spaces, a plus and zeros may lead.
func cutNumber(text []byte) (n uint64, rest []byte, ok bool) {
	if len(text) > 0 && text[0] < '0' {
		text = bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	}
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digit := uint64(text[i] - '0')
		if n >= math.MaxUint64/10 && n > (math.MaxUint64-digit)/10 {
			return 0, nil, false
		}
		n = n*10 + digit
	}
	return n, text[i:], i > 0
}

func notID(text []byte) bool {
	_, err := ParseID(text)
	return err != nil
}

// countIDs acts on each ID, unless any is bad, and counts the successes.
func countIDs(texts [][]byte, act func(ID) bool) (count int64, err error) {
	if slices.ContainsFunc(texts, notID) {
		return 0, errBadID
	}
	for _, text := range texts {
		if act(checkedID(text)) {
			count++
		}
	}
	return count, nil
}

// checkedID reads what is known to be an ID.
func checkedID(text []byte) ID {
	id, _ := ParseID(text)
	return id
}

// parseBound is parseID that also takes - and + for the lowest and highest ID.
func parseBound(text []byte, defaultSequence uint64) (ID, error) {
	switch string(text) {
	case "-":
		return ID{}, nil
	case "+":
		return maxID, nil
	}
	return parseID(text, defaultSequence)
}

// parseEdge reads one end of an interval. After a "(", it steps inward.
func parseEdge(text []byte, defaultSequence uint64, inward func(ID) (ID, bool), refusal error) (ID, error) {
	if len(text) < 2 || text[0] != '(' {
		return parseBound(text, defaultSequence)
	}
	id, err := parseID(text[1:], defaultSequence)
	if err != nil {
		return id, err
	}
	if id, ok := inward(id); ok {
		return id, nil
	}
	return id, refusal
}

func parseStart(text []byte) (ID, error) { return parseEdge(text, 0, ID.next, errBadStart) }

// An interval is the IDs from low to high, both included.
type interval struct{ low, high ID }

var everything = interval{high: maxID}

func parseInterval(start, end []byte) (in interval, err error) {
	if in.low, err = parseStart(start); err == nil {
		in.high, err = parseEdge(end, math.MaxUint64, ID.previous, errBadEnd)
	}
	return in, err
}

// after returns the IDs above id.
func after(id ID) interval {
	if low, ok := id.next(); ok {
		return interval{low, maxID}
	}
	return interval{low: maxID}
}
