package bitmap

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/str"
)

// maxWork bounds the sources of a BITOP, each taken to be as long as the
// longest, to about a second's work. A short command can name a long key many times.
const maxWork = 16 * str.MaxLength

// A gate is a function of two bits that maps two zeros to zero. Every such
// function is an exclusive or of some of x, y and x&y, so one loop runs them all.
type gate struct{ x, y, both uint64 }

const used = math.MaxUint64

var (
	and    = gate{both: used}
	or     = gate{x: used, y: used, both: used}
	xor    = gate{x: used, y: used}
	andNot = gate{x: used, both: used}
)

func (g gate) of(x, y uint64) uint64 { return x&g.x ^ y&(g.y^x&g.both) }

// apply combines each source, none longer than result, into result.
func (g gate) apply(result []byte, sources ...[]byte) {
	for _, y := range sources {
		x := result
		for ; len(x) >= 32 && len(y) >= 32; x, y = x[32:], y[32:] {
			binary.LittleEndian.PutUint64(x, g.of(word(x), word(y)))
			binary.LittleEndian.PutUint64(x[8:], g.of(word(x[8:]), word(y[8:])))
			binary.LittleEndian.PutUint64(x[16:], g.of(word(x[16:]), word(y[16:])))
			binary.LittleEndian.PutUint64(x[24:], g.of(word(x[24:]), word(y[24:])))
		}
		for i, b := range y {
			x[i] = byte(g.of(uint64(x[i]), uint64(b)))
		}
		if g.x == 0 {
			clear(x[len(y):])
		}
	}
}

// fold makes result the first source, combined with each of the others.
func (g gate) fold(result []byte, sources [][]byte) {
	clear(result[copy(result, sources[0]):])
	g.apply(result, sources[1:]...)
}

// An operator fills result, which is as long as the longest source.
type operator struct {
	name   string
	fewest int // sources
	run    func(result []byte, sources [][]byte)
}

var operators = []operator{
	{"and", 1, and.fold},
	{"or", 1, or.fold},
	{"xor", 1, xor.fold},
	{"not", 1, invert},
	{"diff", 2, andNot.fold},
	{"diff1", 2, andNot.othersWithFirst},
	{"andor", 2, and.othersWithFirst},
	{"one", 1, exactlyOne},
}

// othersWithFirst makes result the union of all sources but the first, combined with the first.
func (g gate) othersWithFirst(result []byte, sources [][]byte) {
	or.fold(result, sources[1:])
	g.apply(result, sources[0])
}

func invert(result []byte, sources [][]byte) {
	result[0] = 0xff
	for filled := 1; filled < len(result); filled *= 2 {
		copy(result[filled:], result[:filled])
	}
	xor.apply(result, sources[0])
}

func exactlyOne(result []byte, sources [][]byte) {
	again, repeated := make([]byte, len(result)), make([]byte, len(result))
	clear(result)
	for _, source := range sources {
		and.fold(again, [][]byte{result, source})
		or.apply(repeated, again)
		or.apply(result, source)
	}
	andNot.apply(result, repeated)
}

func readOperator(name []byte, sources int) (*operator, error) {
	i := slices.IndexFunc(operators, func(op operator) bool { return arg.Is(name, op.name) })
	if i < 0 {
		return nil, engine.ErrSyntax
	}
	op := &operators[i]
	switch {
	case op.name == "not" && sources > 1:
		return nil, engine.Error("ERR BITOP NOT must be called with a single source key.")
	case sources < op.fewest:
		return nil, engine.Errorf("ERR BITOP %s must be called with at least two source keys.", strings.ToUpper(op.name))
	}
	return op, nil
}

func bitOp(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	names := args[3:]
	op, err := readOperator(args[1], len(names))
	if err != nil {
		return err
	}
	destination, sources, length := tx.Open(args[2]), tx.Views(len(names)), 0
	for _, name := range names {
		k, err := tx.OpenAs(name, engine.TypeString)
		if err != nil {
			return err
		}
		sources, length = append(sources, k.Bytes()), max(length, len(k.Bytes()))
	}
	if int64(len(sources))*int64(length) > maxWork {
		return engine.Errorf("ERR BITOP would read more than %d GB; combine fewer keys at a time", maxWork>>30)
	}
	if err := destination.Afford(length); err != nil {
		return err
	}
	if length > 0 {
		result := tx.Scratch(length)
		op.run(result, sources)
		destination.SetString(result, engine.NoDeadline)
		destination.Notify(engine.EventString, "set")
	} else if destination.Delete() {
		destination.Notify(engine.EventGeneric, "del")
	}
	out.Int(int64(length))
	return nil
}
