// Package pattern compiles and matches the patterns of Lua 5.1. It knows nothing of Lua's values.
//
// A pattern becomes a list of items. Each item knows the bytes with which the rest of the pattern
// can start, so the matcher skips hopeless positions and most repeats never backtrack.
//
// Lua reports a malformed pattern only when a match gets as far as the fault,
// so a fault is an item too, and Compile never fails.
package pattern

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"
)

const (
	// MaxCaptures is Lua 5.1's limit.
	MaxCaptures = 32
	// MaxItems bounds a compiled pattern, and with it the matcher's recursion.
	// Plain text of any length is one item.
	MaxItems = 1 << 14
	// compileFuel is the cost of compiling one element of a pattern or a set.
	compileFuel = 100
)

// The faults of a pattern, in Lua's words.
var (
	ErrCaptureIndex = errors.New("invalid capture index")
	ErrUnfinished   = errors.New("unfinished capture")

	errNotOpen      = errors.New("invalid pattern capture")
	errCaptures     = errors.New("too many captures")
	errLastPercent  = errors.New("malformed pattern (ends with '%')")
	errOpenSet      = errors.New("malformed pattern (missing ']')")
	errBalance      = errors.New("unbalanced pattern")
	errFrontier     = errors.New("missing '[' after '%f' in pattern")
	errTooManyItems = errors.New("pattern too complex")
)

// A Meter accounts for about this many nanoseconds of work. It may panic to stop it.
type Meter interface{ Charge(fuel int) }

type opcode uint8

const (
	opAccept   opcode = iota // The end of the pattern.
	opText                   // Plain text.
	opOne                    // One byte of a set.
	opOptional               // ?
	opLongest                // * and +
	opAll                    // An opLongest that nothing could gain from shortening.
	opShortest               // -
	opBackref                // %1
	opBalance                // %b
	opFrontier               // %f
	opEnd                    // $
	opFault
)

type item struct {
	op      opcode
	mark    mark   // Takes the position at which the item is tried.
	capture uint8  // For opBackref.
	least   int32  // For a repeat, 0 or 1.
	text    []byte // For opBalance, the two delimiters.
	set     set
	follow  set // Unless the subject ends, the items after this one match only before one of these bytes.
	crossed run // For a repeat, the bytes that it takes before it tries the items after it.
}

// A mark is where a Matcher notes a position at which captures start or end.
type mark uint8

const (
	noMark         mark = iota // Written, and never read.
	positionMark               // Holds Position.
	unfinishedMark             // Holds Unfinished.
	numMarks       = unfinishedMark + 1 + 2*MaxCaptures
)

type capture struct{ start, end mark }

// A Pattern is compiled and immutable.
type Pattern struct {
	items    []item
	captures []capture
	hopeless run // The bytes that a search may skip.
	anchored bool
	closed   bool
	fault    error // What opFault reports.
	size     int
}

// Anchored reports whether the pattern matches only at the position where a search starts.
func (p *Pattern) Anchored() bool { return p.anchored }

// NumCaptures returns the number of captures in the pattern.
func (p *Pattern) NumCaptures() int { return len(p.captures) }

// Closed reports whether every capture ends. If not, reading the captures of a match fails.
func (p *Pattern) Closed() bool { return p.closed }

// Size returns about how many bytes the pattern takes.
func (p *Pattern) Size() int { return p.size }

// Compile compiles source, which ends at its first zero byte.
func Compile(source []byte, meter Meter) *Pattern {
	source, _, _ = bytes.Cut(source, []byte{0})
	c := compiler{Pattern: &Pattern{}, rest: source, meter: meter, lastMark: unfinishedMark}
	c.anchored = c.skip("^")
	for len(c.rest) > 0 && c.fault == nil {
		meter.Charge(compileFuel)
		if c.fault = c.element(); len(c.items) > MaxItems {
			c.fault = errTooManyItems
		}
	}
	if c.fault != nil {
		c.add(item{op: opFault})
	} else {
		c.add(item{op: opAccept})
	}
	c.lookAhead()
	c.closed = !slices.ContainsFunc(c.captures, func(c capture) bool { return c.end == unfinishedMark })
	c.size = int(unsafe.Sizeof(Pattern{})) + cap(c.items)*int(unsafe.Sizeof(item{})) + len(source)
	return c.Pattern
}

type compiler struct {
	*Pattern
	rest                   []byte
	meter                  Meter
	lastMark, nextItemMark mark
}

func (c *compiler) add(it item) {
	it.mark, c.nextItemMark = c.nextItemMark, noMark
	c.items = append(c.items, it)
}

// markHere returns the mark for the position before the next item.
func (c *compiler) markHere() mark {
	if c.nextItemMark == noMark {
		c.lastMark++
		c.nextItemMark = c.lastMark
	}
	return c.nextItemMark
}

func (c *compiler) skip(prefix string) (found bool) {
	c.rest, found = bytes.CutPrefix(c.rest, []byte(prefix))
	return found
}

func (c *compiler) next() byte {
	b := c.rest[0]
	c.rest = c.rest[1:]
	return b
}

func (c *compiler) element() error {
	switch {
	case c.skip("()"):
		return c.open(positionMark)
	case c.skip("("):
		return c.open(unfinishedMark)
	case c.skip(")"):
		return c.close()
	case c.skip("%b"):
		return c.balance()
	case c.skip("%f"):
		return c.frontier()
	case len(c.rest) == 1 && c.skip("$"):
		c.add(item{op: opEnd})
	case c.skip("%"):
		return c.escape()
	case c.skip("["):
		s, err := c.bracket()
		if err != nil {
			return err
		}
		c.repeat(s)
	case c.skip("."):
		c.repeat(anyByte())
	default:
		c.literal(c.next())
	}
	return nil
}

func (c *compiler) open(end mark) error {
	if len(c.captures) == MaxCaptures {
		return errCaptures
	}
	c.captures = append(c.captures, capture{c.markHere(), end})
	return nil
}

func (c *compiler) close() error {
	for i, open := range slices.Backward(c.captures) {
		if open.end == unfinishedMark {
			c.captures[i].end = c.markHere()
			return nil
		}
	}
	return errNotOpen
}

func (c *compiler) balance() error {
	if len(c.rest) < 2 {
		return errBalance
	}
	c.add(item{op: opBalance, text: []byte{c.next(), c.next()}})
	return nil
}

func (c *compiler) frontier() error {
	if !c.skip("[") {
		return errFrontier
	}
	s, err := c.bracket()
	if err == nil {
		c.add(item{op: opFrontier, set: s})
	}
	return err
}

func (c *compiler) escape() error {
	if len(c.rest) == 0 {
		return errLastPercent
	}
	switch b := c.next(); {
	case isClass(b):
		c.repeat(escaped(b))
	case b < '0' || b > '9':
		c.literal(b)
	case int(b-'1') >= len(c.captures) || c.captures[b-'1'].end == unfinishedMark:
		return ErrCaptureIndex
	case c.captures[b-'1'].end == positionMark:
		c.add(item{op: opOne}) // No text equals a position.
	default:
		c.add(item{op: opBackref, capture: b - '1'})
	}
	return nil
}

// bracket reads a set after its [. The first member may be a ].
func (c *compiler) bracket() (s set, err error) {
	negated := c.skip("^")
	end := 0
	for ; end < len(c.rest) && (end == 0 || c.rest[end] != ']'); end++ {
		c.meter.Charge(1)
		if c.rest[end] == '%' {
			end++
		}
	}
	if end >= len(c.rest) {
		return s, errOpenSet
	}
	for i := 0; i < end; i++ {
		c.meter.Charge(compileFuel)
		switch b := c.rest[i]; {
		case b == '%':
			i++
			s = s.union(escaped(c.rest[i]))
		case i+2 < end && c.rest[i+1] == '-':
			i += 2
			s = s.union(between(b, c.rest[i]))
		default:
			s = s.union(oneByte(b))
		}
	}
	c.rest = c.rest[end+1:]
	if negated {
		s = s.complement()
	}
	return s, nil
}

func (c *compiler) literal(b byte) {
	switch last := len(c.items) - 1; {
	case len(c.rest) > 0 && bytes.IndexByte([]byte("?*+-"), c.rest[0]) >= 0:
		c.repeat(oneByte(b))
	case last >= 0 && c.items[last].op == opText && c.nextItemMark == noMark:
		c.items[last].text = append(c.items[last].text, b)
	default:
		c.add(item{op: opText, text: []byte{b}})
	}
}

// repeat adds s with the quantifier that follows it, if any.
func (c *compiler) repeat(s set) {
	op, least := opOne, int32(0)
	switch {
	case c.skip("?"):
		op = opOptional
	case c.skip("-"):
		op = opShortest
	case c.skip("*"):
		op = opLongest
	case c.skip("+"):
		op, least = opLongest, 1
	}
	c.add(item{op: op, least: least, set: s})
}

// lookAhead works out, from the last item back, the bytes at which each rest of the pattern can match.
func (p *Pattern) lookAhead() {
	var first set
	certain := false // The rest matches anywhere.
	for i := len(p.items) - 1; i >= 0; i-- {
		it := &p.items[i]
		it.follow, it.crossed = first, runOf(it.set)
		if it.op == opShortest {
			it.crossed = runOf(it.follow.union(it.set.complement()).complement())
		}
		if it.op == opLongest && (certain || !it.set.overlaps(it.follow)) {
			it.op = opAll
		}
		switch it.op {
		case opOptional, opLongest, opAll, opShortest:
			if first = first.union(it.set); it.least > 0 {
				first, certain = it.set, false
			}
		case opText, opBalance:
			first, certain = oneByte(it.text[0]), false
		case opOne, opEnd:
			first, certain = it.set, false
		case opAccept, opFault, opBackref, opFrontier:
			first, certain = anyByte(), it.op == opAccept
		}
	}
	if !p.anchored {
		p.hopeless = runOf(first.complement())
	}
}
