package pattern

import "bytes"

const (
	// stride is the most bytes scanned, and the most fuel owed, between two calls to the Meter.
	stride = 8 << 10
	// itemFuel is the cost of trying one item.
	itemFuel = 4
	// headSize is how much of a text bytes.Index looks for. With more, its worst case is not linear.
	headSize = 32

	noMatch = -1
	faulted = -2
)

// A Matcher looks for one pattern in one subject.
type Matcher struct {
	pattern  *Pattern
	subject  []byte
	meter    Meter
	owed     int
	captures [MaxCaptures]struct{ start, end int32 }
}

// Init prepares m. The subject must be shorter than 2 GiB.
func (m *Matcher) Init(p *Pattern, subject []byte, meter Meter) {
	m.pattern, m.subject, m.meter = p, subject, meter
}

// Find returns the bounds of the first match that starts at or after from. The start is negative if there is none.
func (m *Matcher) Find(from int) (start, end int, err error) {
	p := m.pattern
	for start, end = from, noMatch; start <= len(m.subject); start++ {
		if !p.anchored {
			start = m.skipTo(&p.first, start)
		}
		if end = m.match(p.items, start); end != noMatch || p.anchored {
			break
		}
	}
	m.settle()
	switch end {
	case noMatch:
		return -1, -1, nil
	case faulted:
		return -1, -1, p.fault
	}
	return start, end, nil
}

// Capture returns the bounds of capture i of the last match, counted from 0.
// A position capture has only a start, and its end is negative.
func (m *Matcher) Capture(i int) (start, end int, err error) {
	if i >= len(m.pattern.captures) {
		return 0, 0, ErrCaptureIndex
	}
	start, end = int(m.captures[i].start), int(m.captures[i].end)
	switch m.pattern.captures[i] {
	case unfinished:
		return 0, 0, errUnfinished
	case position:
		return start, -1, nil
	}
	return start, end, nil
}

func (m *Matcher) spend(fuel int) {
	if m.owed += fuel; m.owed > stride {
		m.settle()
	}
}

func (m *Matcher) settle() {
	m.meter.Charge(m.owed)
	m.owed = 0
}

// match returns where items stop matching the subject from at. Captures need no undoing:
// a pattern has no alternatives, so the attempt that succeeds sets them all.
func (m *Matcher) match(items []item, at int) int {
	subject := m.subject
	for i := 0; at >= 0; i++ {
		it := &items[i]
		m.spend(itemFuel)
		switch it.op {
		case opAccept:
			return at
		case opText:
			at = m.text(it.text, at)
		case opOne:
			if at == len(subject) || !it.set.has(subject[at]) {
				return noMatch
			}
			at++
		case opOptional:
			if at < len(subject) && it.set.has(subject[at]) {
				if end := m.match(items[i+1:], at+1); end != noMatch {
					return end
				}
			}
		case opAll:
			at = m.skipOver(&it.set, at)
		case opLongest:
			return m.longest(it, items[i+1:], at)
		case opShortest:
			return m.shortest(it, items[i+1:], at)
		case opOpen:
			m.captures[it.capture].start = int32(at)
		case opClose:
			m.captures[it.capture].end = int32(at)
		case opBackref:
			c := m.captures[it.capture]
			at = m.text(subject[c.start:c.end], at)
		case opBalance:
			at = m.balance(it.text[0], it.text[1], at)
		case opFrontier:
			if it.set.has(m.byteAt(at-1)) || !it.set.has(m.byteAt(at)) {
				return noMatch
			}
		case opEnd:
			if at != len(subject) {
				return noMatch
			}
		case opFault:
			return faulted
		}
	}
	return noMatch
}

// byteAt returns a byte of the subject, which has a zero beyond each end.
func (m *Matcher) byteAt(at int) byte {
	if uint(at) < uint(len(m.subject)) {
		return m.subject[at]
	}
	return 0
}

func (m *Matcher) text(text []byte, at int) int {
	end := at + len(text)
	if end > len(m.subject) || len(text) > 0 && m.subject[at] != text[0] {
		return noMatch
	}
	if len(text) > 1 {
		if m.spend(len(text) / 8); !bytes.Equal(m.subject[at:end], text) {
			return noMatch
		}
	}
	return end
}

func (m *Matcher) skipOver(s *set, at int) int { return m.scan(s, false, at) }

func (m *Matcher) skipTo(s *set, at int) int { return m.scan(s, true, at) }

// scan returns the first position from at whose byte is in s or not, as asked, or the end of the subject.
func (m *Matcher) scan(s *set, member bool, at int) int {
	for at < len(m.subject) {
		window := m.subject[at:min(at+stride, len(m.subject))]
		for i, c := range window {
			if s.has(c) == member {
				m.owed += i
				return at + i
			}
		}
		at += len(window)
		m.spend(len(window))
	}
	return at
}

func (m *Matcher) longest(it *item, rest []item, from int) int {
	for at := m.skipOver(&it.set, from); at >= from; at-- {
		if at == len(m.subject) || it.follow.has(m.subject[at]) {
			if end := m.match(rest, at); end != noMatch {
				return end
			}
		}
		m.spend(1)
	}
	return noMatch
}

func (m *Matcher) shortest(it *item, rest []item, at int) int {
	stops := it.follow.union(it.set.complement())
	for ; ; at++ {
		at = m.skipTo(&stops, at)
		if end := m.match(rest, at); end != noMatch || at == len(m.subject) || !it.set.has(m.subject[at]) {
			return end
		}
	}
}

func (m *Matcher) balance(opening, closing byte, at int) int {
	if m.byteAt(at) != opening {
		return noMatch
	}
	depth := 1
	for at++; at < len(m.subject); at++ {
		m.spend(1)
		switch m.subject[at] {
		case closing:
			if depth--; depth == 0 {
				return at + 1
			}
		case opening:
			depth++
		}
	}
	return noMatch
}

// Index returns the position of the first copy of text in subject at or after from, or -1.
func Index(subject, text []byte, from int, meter Meter) int {
	head := text[:min(len(text), headSize)]
	for from+len(text) <= len(subject) {
		i := bytes.Index(subject[from:min(from+stride+len(head), len(subject))], head)
		if i < 0 {
			meter.Charge(min(stride, len(subject)-from))
			from += stride
			continue
		}
		meter.Charge(itemFuel + i + len(text)/8)
		if from += i; len(text) == len(head) || bytes.HasPrefix(subject[from:], text) {
			return from
		}
		from++
	}
	return -1
}
