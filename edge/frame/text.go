package frame

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/brinkcache/brink/engine/spare"
)

// Text is checked, escaped and unescaped a word of eight bytes at a time.

const (
	wordBytes, blockBytes = 8, 512
	// ones has 1 in each byte, and highs each byte's high bit.
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// A window holds a word, and what one step can add to it or read past it. It is indexed with no checks.
type window [3 * wordBytes]byte

// viewOf lends bytes, without a copy, to a function that takes a string and does not keep it.
func viewOf(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// bytesOf is the reverse, for one that only reads them.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func wordAt(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+wordBytes]) }

func putWord(room []byte, at int, word uint64) {
	binary.LittleEndian.PutUint64(room[at:at+wordBytes], word)
}

// copyShort copies text to room, and reports whether it is all ASCII. For the few words that most
// strings have, that costs less than a call to do either.
func copyShort(room, text []byte) (ascii bool) {
	var all uint64
	if last := len(text) - wordBytes; last < 0 {
		for i, c := range text {
			room[i], all = c, all|uint64(c)
		}
	} else {
		for at := 0; at < last; at += wordBytes {
			word := wordAt(text, at)
			putWord(room, at, word)
			all |= word
		}
		word := wordAt(text, last)
		putWord(room, last, word)
		all |= word
	}
	return all&highs == 0
}

// specials marks, by its high bit, each byte that a JSON string must escape: quotes and backslashes, and apart from them controls.
func specials(word uint64) (marks, controls uint64) {
	low := word &^ highs // Adding to these never carries into the next byte.
	plain := (low ^ '"'*ones + 0x7f*ones) & (low ^ '\\'*ones + 0x7f*ones)
	return highs &^ (plain | word), highs &^ (low + (0x80-' ')*ones | word)
}

// copyPlain copies the whole blocks of printable ASCII, with nothing to escape, that text starts with. It returns their size.
func copyPlain(room, text []byte) (n int) {
	for ; n+blockBytes <= len(text); n += blockBytes {
		block, odd := (*[blockBytes]byte)(text[n:]), uint64(0)
		if bytes.IndexByte(block[:], '"') >= 0 || bytes.IndexByte(block[:], '\\') >= 0 {
			break
		}
		for at := 0; at <= blockBytes-wordBytes; at += wordBytes {
			word := wordAt(block[:], at)
			odd |= word | (word - ' '*ones)
		}
		if odd&highs != 0 {
			break
		}
	}
	return copy(room, text[:n])
}

// AppendQuoted appends text as a JSON string, if it is valid UTF-8. It grows data as spare.Grow does.
func AppendQuoted(data []byte, text string) (quoted []byte, valid bool) {
	const longestEscape = len(`\u0000`)
	start, all := len(data), uint64(0)
	data = append(spare.Grow(data, len(text)+len(text)/16+len(`""`)), '"')
	plain := copyPlain(data[len(data):cap(data)], bytesOf(text))
	data = data[:len(data)+plain]
	for rest := bytesOf(text[plain:]); len(rest) > 0; {
		block := rest[:min(len(rest), blockBytes)]
		data, rest = spare.Grow(data, longestEscape*len(block)+len(window{})), rest[len(block):]
		n, seen := escape(data[len(data):cap(data)], block)
		data, all = data[:len(data)+n], all|seen
	}
	if all&highs != 0 && !utf8.ValidString(text) {
		return data[:start], false
	}
	return append(data, '"'), true
}

// escape returns how much of room it has filled, and all the words of text or-ed together.
func escape(room, text []byte) (n int, all uint64) {
	for ; len(text) >= wordBytes; text = text[wordBytes:] {
		word := wordAt(text, 0)
		marks, controls := specials(word)
		if all |= word; controls != 0 {
			for _, c := range text[:wordBytes] {
				n = escapeByte(room, n, c)
			}
			continue
		}
		out, added := (*window)(room[n:]), 0
		for putWord(out[:], 0, word); marks != 0; marks &= marks - 1 {
			shift := bits.TrailingZeros64(marks) & 56
			at := shift/8 + added&7
			out[at] = '\\'
			binary.LittleEndian.PutUint64(out[at+1:], word>>shift)
			added++
		}
		n += wordBytes + added
	}
	for _, c := range text {
		n, all = escapeByte(room, n, c), all|uint64(c)
	}
	return n, all
}

func escapeByte(room []byte, n int, c byte) int {
	const hex = "0123456789abcdef"
	switch {
	case c < ' ':
		*(*[6]byte)(room[n:]) = [...]byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]}
		return n + 6
	case c == '"' || c == '\\':
		room[n] = '\\'
		n++
	}
	room[n] = c
	return n + 1
}

// unescaped maps the letter after a backslash to the byte that they stand for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote reads a JSON string from after its opening quote, into room that is as long as source. It returns the
// string's length, and how much of source it took: zero for a fault or half a surrogate pair. It does not check for UTF-8.
func Unquote(room, source []byte) (n, used int) {
	n = copyPlain(room, source)
	for at := n; ; {
		if n, at = unescapeWords(room, source, n, at); at >= len(source) || source[at] < ' ' {
			return 0, 0
		}
		switch c := source[at]; {
		case c == '"':
			return n, at + 1
		case c != '\\':
			room[n] = c
			n, at = n+1, at+1
		case at+1 < len(source) && unescaped[source[at+1]] != 0:
			room[n] = unescaped[source[at+1]]
			n, at = n+1, at+2
		default:
			r := escapedRune(source[at:])
			if at += len(`\u0000`); utf16.IsSurrogate(r) {
				r, at = utf16.DecodeRune(r, escapedRune(source[at:])), at+len(`\u0000`)
				if r == utf8.RuneError {
					return 0, 0
				}
			} else if r < 0 {
				return 0, 0
			}
			n += utf8.EncodeRune(room[n:], r)
		}
	}
}

// unescapeWords goes on from source[at] to room[n], until it is near the end or at anything but a plain byte or a letter's escape.
func unescapeWords(room, source []byte, n, at int) (int, int) {
	for at+len(window{}) <= len(source) {
		in, out := (*window)(source[at:]), (*window)(room[n:])
		word, step, dropped := wordAt(in[:], 0), wordBytes, 0
		marks, controls := specials(word)
		putWord(out[:], 0, word)
		for marks |= controls; marks != 0; dropped++ {
			shift := bits.TrailingZeros64(marks) & 56
			from := shift / 8
			c, to := unescaped[in[from+1]], (from-dropped)&7
			if in[from] != '\\' || c == 0 {
				return n + to, at + from
			}
			out[to] = c
			binary.LittleEndian.PutUint64(out[to+1:], binary.LittleEndian.Uint64(in[from+2:]))
			marks, step = marks&^(0xffff<<shift), max(step, from+2)
		}
		n, at = n+step-dropped, at+step
	}
	return n, at
}

// escapedRune reads \u and four digits, or returns -1.
func escapedRune(source []byte) rune {
	if len(source) < len(`\u0000`) || source[0] != '\\' || source[1] != 'u' {
		return -1
	}
	r, err := strconv.ParseUint(viewOf(source[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(r)
}
