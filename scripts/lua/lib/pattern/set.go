package pattern

import (
	"bytes"
	"math/bits"
)

// A set holds one bit for each byte value.
type set [4]uint64

func (s *set) has(c byte) bool { return s[c>>6]>>(c&63)&1 != 0 }

func (s set) union(t set) set { return set{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]} }

func (s set) complement() set { return set{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s set) overlaps(t set) bool { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }

// A run is a set, with what makes a row of its bytes quick to cross.
type run struct {
	set
	others int16 // The number of bytes that it lacks.
	other  byte  // One of those.
}

func runOf(s set) run {
	r := run{set: s}
	for i, word := range s.complement() {
		if word != 0 {
			r.others, r.other = r.others+int16(bits.OnesCount64(word)), byte(i*64+bits.TrailingZeros64(word))
		}
	}
	return r
}

// cross returns the first position from at whose byte is not in the set, or the end of text. If the run is long it stops sooner.
func (s *set) cross(text []byte, at int) (end int, long bool) {
	for end = at; uint(end) < uint(len(text)) && s.has(text[end]); end++ {
		if end == at+shortRun {
			return end, true
		}
	}
	return end, false
}

// span returns how many bytes at the start of text are in the set.
func (r *run) span(text []byte) int {
	switch r.others {
	case 0:
	case 1:
		if i := bytes.IndexByte(text, r.other); i >= 0 {
			return i
		}
	default:
		for i, c := range text {
			if !r.has(c) {
				return i
			}
		}
	}
	return len(text)
}

func anyByte() set { return set{}.complement() }

func oneByte(c byte) set { return between(c, c) }

func between(low, high byte) (s set) {
	for c := int(low); c <= int(high); c++ {
		s[c>>6] |= 1 << (c & 63)
	}
	return s
}

// classRanges returns the first and last bytes of each range in a class, as in the C locale.
func classRanges(letter byte) string {
	switch letter {
	case 'a':
		return "azAZ"
	case 'c':
		return "\x00\x1f\x7f\x7f"
	case 'd':
		return "09"
	case 'l':
		return "az"
	case 'p':
		return "!/:@[`{~"
	case 's':
		return "\t\r  "
	case 'u':
		return "AZ"
	case 'w':
		return "azAZ09"
	case 'x':
		return "afAF09"
	case 'z':
		return "\x00\x00"
	}
	return ""
}

// lowerCase is the bit that tells a lower-case letter from a capital.
const lowerCase = 'a' - 'A'

func isClass(c byte) bool { return classRanges(c|lowerCase) != "" }

// escaped returns what c matches after a percent sign: a class, its complement, or c itself.
func escaped(c byte) (s set) {
	if !isClass(c) {
		return oneByte(c)
	}
	for ranges := classRanges(c | lowerCase); ranges != ""; ranges = ranges[2:] {
		s = s.union(between(ranges[0], ranges[1]))
	}
	if c&lowerCase == 0 {
		return s.complement()
	}
	return s
}
