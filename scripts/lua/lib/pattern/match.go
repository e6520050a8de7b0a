package pattern

import "bytes"

const (
	// stride is the most bytes scanned, and the most fuel owed, between two calls to the Meter.
	stride = 8 << 10
	// itemFuel is the cost of trying one item, on up to shortRun bytes.
	itemFuel = 4
	// shortRun is how many bytes a repeat takes one by one before it is worth a call of scan.
	shortRun = 12
	// headSize is how much of a text bytes.Index looks for. With more, its worst case is not linear.
	headSize = 32

	noMatch     = -1
	faulted     = -2
	interrupted = -3
)

// What Capture returns for the end of a capture that is no text.
const (
	Position   = -1 // It is (), which stands for its start.
	Unfinished = -2 // The pattern does not close it.
)

// A Matcher looks for one pattern in one subject.
type Matcher struct {
	pattern   *Pattern
	subject   []byte
	meter     Meter
	owed      int
	tentative bool // Give up instead of paying what is owed.
	marks     [numMarks]int32
}

// Init prepares m. The subject must be shorter than 2 GiB.
func (m *Matcher) Init(p *Pattern, subject []byte, meter Meter) {
	m.pattern, m.subject, m.meter = p, subject, meter
	m.marks[positionMark], m.marks[unfinishedMark] = Position, Unfinished
}

// Find returns the bounds of the first match that starts at or after from. The start is negative if there is none.
func (m *Matcher) Find(from int) (start, end int, err error) {
	m.tentative = false
	if start, end = m.search(from); end == faulted {
		return -1, -1, m.pattern.fault
	}
	return start, end, nil
}

// FindSoon is Find for a match that may never be needed. It leaves the question
// undecided at a fault, or once the work since the last Settle passes some microseconds.
func (m *Matcher) FindSoon(from int) (start, end int, decided bool) {
	m.tentative = true
	start, end = m.search(from)
	return start, end, end != faulted && m.owed <= stride
}

// Settle charges for the work that is still unpaid, which is at most some microseconds.
func (m *Matcher) Settle() {
	m.meter.Charge(m.owed)
	m.owed = 0
}

// spend accounts for work, and reports whether to go on.
func (m *Matcher) spend(fuel int) bool {
	m.owed += fuel
	return m.owed <= stride || m.renew()
}

func (m *Matcher) renew() bool {
	if !m.tentative {
		m.Settle()
	}
	return !m.tentative
}

func (m *Matcher) search(start int) (int, int) {
	p := m.pattern
	for ; start <= len(m.subject); start++ {
		var long bool
		if start, long = p.hopeless.cross(m.subject, start); long {
			start = m.scan(&p.hopeless, start)
		}
		if end := m.match(p.items, start); end >= 0 {
			return start, end
		} else if end != noMatch || p.anchored {
			return -1, end
		}
	}
	return -1, noMatch
}

// Capture returns the bounds of capture i of the last match, counted from 0. The end may be Position or Unfinished.
func (m *Matcher) Capture(i int) (start, end int) {
	c := m.pattern.captures[i]
	return int(m.marks[c.start]), int(m.marks[c.end])
}

// match returns where items stop matching the subject from at. Marks need no undoing:
// a pattern has no alternatives, so the attempt that succeeds sets them all.
func (m *Matcher) match(items []item, at int) int {
	subject := m.subject
	for i := 0; at >= 0; i++ {
		it := &items[i]
		if m.owed += itemFuel; m.owed > stride && !m.renew() {
			return interrupted
		}
		m.marks[it.mark] = int32(at)
		switch it.op {
		case opAccept:
			return at
		case opText:
			if at == len(subject) || subject[at] != it.text[0] {
				return noMatch
			}
			if at++; len(it.text) > 1 {
				at = m.text(it.text[1:], at)
			}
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
			end, long := it.crossed.cross(subject, at)
			if long {
				end = m.scan(&it.crossed, end)
			} else if end-at < int(it.least) {
				return noMatch
			}
			at = end
		case opLongest:
			return m.longest(it, items[i+1:], at)
		case opShortest:
			return m.shortest(it, items[i+1:], at)
		case opBackref:
			start, end := m.Capture(int(it.capture))
			at = m.text(subject[start:end], at)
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
	if m.spend(len(text)/8) && bytes.HasPrefix(m.subject[at:], text) {
		return at + len(text)
	}
	return noMatch
}

// scan returns the first position from at whose byte is not in s, or the end of the subject.
func (m *Matcher) scan(s *run, at int) int {
	for {
		n := s.span(m.subject[at:min(at+stride, len(m.subject))])
		if at += n; n < stride {
			m.owed += n
			return at
		}
		if !m.spend(n) {
			return at
		}
	}
}

func (m *Matcher) longest(it *item, rest []item, from int) int {
	for at := m.scan(&it.crossed, from); at >= from+int(it.least); at-- {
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
	for ; ; at++ {
		at = m.scan(&it.crossed, at)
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
	for at++; at < len(m.subject) && m.spend(1); at++ {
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
