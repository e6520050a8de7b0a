// Package glob matches Redis's patterns: *, ?, [a-z], [^a] and \ to escape.
package glob

import (
	"bytes"
	"fmt"
)

// maxStretch bounds what follows a star up to the next one. Match may try
// that at each byte of a name, and nothing can interrupt it. It also bounds a
// class and a row of stars, which Match reads whole however short the name is.
const maxStretch = 1024

// Check refuses a pattern that would make Match take far longer than reading the name.
func Check(pattern []byte) error {
	for p, star := 0, -1; p < len(pattern); {
		start := p
		if pattern[p] == '*' {
			p = len(pattern) - len(bytes.TrimLeft(pattern[p:], "*"))
			star = p
		} else if p, _ = matchOne(pattern, p, 0); star >= 0 && p-star > maxStretch {
			return fmt.Errorf("a pattern may have at most %d bytes between a * and the next * or its end", maxStretch)
		}
		if p-start > maxStretch {
			return fmt.Errorf("a pattern may have at most %d bytes in a [class] or a row of stars", maxStretch)
		}
	}
	return nil
}

// Match reports whether the whole of text matches pattern. It goes back only
// to the latest star, so it takes at most len(pattern) * len(text) steps.
func Match(pattern, text []byte) bool {
	p, t := 0, 0
	star, starText := -1, 0
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			if p++; p == len(pattern) {
				return true
			}
			star, starText = p, t
			continue
		}
		if p < len(pattern) {
			if next, ok := matchOne(pattern, p, text[t]); ok {
				p, t = next, t+1
				continue
			}
		}
		if star < 0 {
			return false
		}
		starText++
		p, t = star, starText
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchOne matches c against the item at p, and returns where the next item starts.
func matchOne(pattern []byte, p int, c byte) (next int, ok bool) {
	switch item := pattern[p]; {
	case item == '?':
		return p + 1, true
	case item == '[':
		return matchClass(pattern, p+1, c)
	case item == '\\' && p+1 < len(pattern):
		return p + 2, pattern[p+1] == c
	default:
		return p + 1, item == c
	}
}

// matchClass takes a class that is never closed to end with the pattern.
func matchClass(pattern []byte, p int, c byte) (next int, ok bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for ; p < len(pattern) && pattern[p] != ']'; p++ {
		switch {
		case pattern[p] == '\\' && p+1 < len(pattern):
			p++
			ok = ok || pattern[p] == c
		case p+2 < len(pattern) && pattern[p+1] == '-':
			ok = ok || c >= min(pattern[p], pattern[p+2]) && c <= max(pattern[p], pattern[p+2])
			p += 2
		default:
			ok = ok || pattern[p] == c
		}
	}
	return min(p+1, len(pattern)), ok != negated
}
