// Package packed is the encoding of a short sequence of strings, which small
// collections keep in their key's entry. Each string follows its length:
//
//	0xxxxxxx            below 128
//	10xxxxxx xxxxxxxx   up to MaxLength, high bits first
//
// There is no header, so an empty value is an empty sequence and every edit is
// one splice.
package packed

import "iter"

const (
	// MaxLength is the length of the longest string.
	MaxLength = 1<<14 - 1

	// Foreign is the lowest first byte that no sequence has. A type with a
	// second encoding can start that one with it.
	Foreign = 0xc0

	long = 0x80
)

// Strings is an encoded sequence. A string is addressed by its offset, and is
// returned as a view.
type Strings []byte

// Size returns the bytes that the strings take when encoded.
func Size(strings ...[]byte) (size int) {
	for _, s := range strings {
		size += 1 + len(s)
		if len(s) >= long {
			size++
		}
	}
	return size
}

// Put encodes a string at the start of room, and returns the rest of room.
func Put(room, s []byte) []byte {
	if len(s) < long {
		room[0] = byte(len(s))
		return room[1+copy(room[1:], s):]
	}
	room[0], room[1] = long|byte(len(s)>>8), byte(len(s))
	return room[2+copy(room[2:], s):]
}

// PutJoined is Put for a string in two parts.
func PutJoined(room, start, end []byte) []byte {
	length, at := len(start)+len(end), 1
	if room[0] = byte(length); length >= long {
		room[0], room[1], at = long|byte(length>>8), byte(length), 2
	}
	at += copy(room[at:], start)
	return room[at+copy(room[at:], end):]
}

func (p Strings) bounds(at int) (start, end int) {
	length := int(p[at])
	if length < long {
		return at + 1, at + 1 + length
	}
	return at + 2, at + 2 + (length-long)<<8 + int(p[at+1])
}

// At returns the string at an offset, and the offset of the next.
func (p Strings) At(at int) (s []byte, next int) {
	start, end := p.bounds(at)
	return p[start:end:end], end
}

// Skip returns the offset that lies count strings after another.
func (p Strings) Skip(at, count int) int {
	for range count {
		_, at = p.bounds(at)
	}
	return at
}

// Len counts the strings.
func (p Strings) Len() (count int) {
	for at := 0; at < len(p); count++ {
		_, at = p.bounds(at)
	}
	return count
}

// Find looks for name among every stride-th string, from the first. It returns
// the offset of the match or -1, and how many candidates lie before that.
func (p Strings) Find(name []byte, stride int) (at, rank int) {
	for ; at < len(p); rank++ {
		start, end := p.bounds(at)
		// Names in one collection tend to share their beginning, not their end.
		if end-start == len(name) && (start == end || p[end-1] == name[len(name)-1]) && string(p[start:end]) == string(name) {
			return at, rank
		}
		at = p.Skip(end, stride-1)
	}
	return -1, rank
}

// All visits the strings in order.
func (p Strings) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; at < len(p); {
			var s []byte
			if s, at = p.At(at); !yield(s) {
				return
			}
		}
	}
}
