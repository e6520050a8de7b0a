package str

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var lcsCommands = []engine.Spec{{
	Name: "lcs", Usage: "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
	Arity: -3, Flags: engine.ReadOnly, Keys: engine.TwoKeys, Run: lcs,
}}

// maxLCSCells bounds the product of the strings' lengths, where Redis does.
// That is a few milliseconds of work, unless one string is very short.
const maxLCSCells = MaxLength / 4

// An lcsTable is the textbook table of the longest common subsequences of two
// strings' beginnings, at one bit a cell: bit j of row i is clear if b[j]
// lengthens what a[:i+1] has in common with b[:j]. A row follows from the one
// before by an addition (Crochemore, Iliopoulos, Pinzon and Reid, 2001).
type lcsTable struct {
	a, b  []byte
	width int // of a row, in bytes
	rows  []byte
}

func newLCSTable(a, b []byte) *lcsTable {
	t, words := &lcsTable{a: a, b: b, width: (len(b) + 7) / 8}, (len(b)+63)/64
	t.rows = make([]byte, len(a)*t.width+8) // A row's last word spills into the next row.
	var places [256][]uint64                // where in b each byte of a occurs
	for _, c := range a {
		if places[c] == nil {
			places[c] = make([]uint64, words)
		}
	}
	for j, c := range b {
		if places[c] != nil {
			places[c][j/64] |= 1 << (j % 64)
		}
	}
	above := make([]uint64, words)
	for w := range above {
		above[w] = math.MaxUint64
	}
	for i, c := range a {
		row := t.rows[i*t.width:]
		var sum, carry uint64
		for w, matches := range places[c] {
			sum, carry = bits.Add64(above[w], above[w]&matches, carry)
			above[w] = sum | above[w]&^matches
			binary.LittleEndian.PutUint64(row[8*w:], above[w])
		}
	}
	return t
}

// A match is a run of bytes that both strings have, at these offsets.
type match struct{ inA, inB, length int }

// matches returns a longest common subsequence, last run first, and its length.
func (t *lcsTable) matches() (found []match, length int) {
	for i, j := len(t.a)-1, len(t.b)-1; i >= 0 && j >= 0; {
		run := 0
		for ; i >= 0 && j >= 0 && t.a[i] == t.b[j]; i, j = i-1, j-1 {
			run++
		}
		switch {
		case run > 0:
			found, length = append(found, match{i + 1, j + 1, run}), length+run
		case t.rows[i*t.width+j/8]>>(j%8)&1 == 0:
			i--
		default:
			j--
		}
	}
	return found, length
}

type lcsOptions struct {
	length, indexes, withLengths bool
	shortest                     int64
}

func readLCSOptions(args [][]byte) (o lcsOptions, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch {
		case arg.Is(args[i], "len"):
			o.length = true
		case arg.Is(args[i], "idx"):
			o.indexes = true
		case arg.Is(args[i], "withmatchlen"):
			o.withLengths = true
		case arg.Is(args[i], "minmatchlen") && i+1 < len(args):
			i++
			o.shortest, err = arg.Int(args[i])
		default:
			err = engine.ErrSyntax
		}
	}
	if o.length && o.indexes && err == nil {
		err = engine.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func lcs(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	first, errFirst := tx.OpenAs(args[1], engine.TypeString)
	second, errSecond := tx.OpenAs(args[2], engine.TypeString)
	if errFirst != nil || errSecond != nil {
		return engine.Error("ERR The specified keys must contain string values")
	}
	o, err := readLCSOptions(args[3:])
	if err != nil {
		return err
	}
	a, b := first.Bytes(), second.Bytes()
	if int64(len(a)+1)*int64(len(b)+1) > maxLCSCells {
		return engine.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	matches, length := newLCSTable(a, b).matches()
	switch {
	case o.length:
		out.Int(int64(length))
	case o.indexes:
		out.Map(2)
		out.BulkString("matches")
		o.replyMatches(matches, out)
		out.BulkString("len")
		out.Int(int64(length))
	default:
		common := tx.Scratch(length)
		for _, m := range matches {
			length -= copy(common[length-m.length:], a[m.inA:][:m.length])
		}
		out.Bulk(common)
	}
	return nil
}

func (o lcsOptions) replyMatches(matches []match, out engine.Reply) {
	matches = slices.DeleteFunc(matches, func(m match) bool { return int64(m.length) < o.shortest })
	out.Array(len(matches))
	for _, m := range matches {
		out.Array(2 + int(engine.OneIf(o.withLengths)))
		for _, start := range [...]int{m.inA, m.inB} {
			out.Array(2)
			out.Int(int64(start))
			out.Int(int64(start + m.length - 1))
		}
		if o.withLengths {
			out.Int(int64(m.length))
		}
	}
}
