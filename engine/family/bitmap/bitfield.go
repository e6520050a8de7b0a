package bitmap

import (
	"bytes"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/str"
)

const errFieldType engine.Error = "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is."

type action uint8

const (
	get action = iota
	set
	increment
)

// A step is one of BITFIELD's GET, SET and INCRBY.
type step struct {
	field
	operand  int64
	action   action
	overflow overflow
}

func readField(kind, offset []byte) (f field, err error) {
	if len(kind) == 0 || kind[0] != 'i' && kind[0] != 'u' {
		return f, errFieldType
	}
	f.signed = kind[0] == 'i'
	width, err := arg.IntInOr(kind[1:], 1, 63+engine.OneIf(f.signed), errFieldType)
	if err != nil {
		return f, err
	}
	f.width = uint8(width)
	offset, inFields := bytes.CutPrefix(offset, []byte("#"))
	if f.offset, err = readOffset(offset); inFields {
		f.offset *= width
	}
	if f.offset >= maxBits {
		err = errOffset
	}
	return f, err
}

func readOverflow(name []byte) (overflow, error) {
	i := slices.IndexFunc([]string{wrap: "wrap", saturate: "sat", fail: "fail"}, func(word string) bool { return arg.Is(name, word) })
	if i < 0 {
		return 0, engine.Error("ERR Invalid OVERFLOW type specified")
	}
	return overflow(i), nil
}

// readSteps appends to steps, and returns the length of string that their writes need.
func readSteps(steps []step, args [][]byte) (_ []step, length int, err error) {
	var s step
	for len(args) > 0 {
		size := 4
		switch {
		case arg.Is(args[0], "overflow") && len(args) >= 2:
			if s.overflow, err = readOverflow(args[1]); err != nil {
				return nil, 0, err
			}
			args = args[2:]
			continue
		case arg.Is(args[0], "get") && len(args) >= 3:
			s.action, size = get, 3
		case arg.Is(args[0], "set") && len(args) >= size:
			s.action = set
		case arg.Is(args[0], "incrby") && len(args) >= size:
			s.action = increment
		default:
			return nil, 0, engine.ErrSyntax
		}
		if s.field, err = readField(args[1], args[2]); err == nil && s.action != get {
			s.operand, err = arg.Int(args[3])
			length = max(length, s.end())
		}
		if err != nil {
			return nil, 0, err
		}
		steps, args = append(steps, s), args[size:]
	}
	return steps, length, nil
}

func bitField(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	steps, length, err := readSteps(make([]step, 0, 8), args[2:])
	switch {
	case err != nil:
		return err
	case length > 0 && tx.Command().Flags&engine.ReadOnly != 0:
		return engine.Error("ERR BITFIELD_RO only supports the GET subcommand")
	case length > str.MaxLength:
		return errOffset
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	grows, changed := length > len(k.Bytes()), false
	if grows {
		if err := k.AffordSplice(length); err != nil {
			return err
		}
	}
	out.Array(len(steps))
	for _, s := range steps {
		changed = s.run(k, grows, out) || changed
	}
	if length > len(k.Bytes()) { // The string grows even for writes that fail or change no bit.
		str.Overwrite(k, length-1, []byte{0})
	}
	if changed {
		k.Notify(engine.EventString, "setbit")
	}
	return nil
}

// run reports whether the step calls for an event: any write does if the command grows the string.
func (s step) run(k *engine.Key, grows bool, out engine.Reply) (changed bool) {
	old := s.read(k.Bytes())
	next, reply, ok := old, old, true
	switch {
	case s.action == increment:
		next, ok = s.sum(old, s.operand, s.overflow)
		reply = next
	case s.action == set && !s.signed && s.operand < 0 && s.overflow == saturate:
		next, ok = s.sum(0, math.MaxInt64, saturate) // Redis reads the value as unsigned, and so as too large.
	case s.action == set:
		next, ok = s.sum(0, s.operand, s.overflow)
	}
	if !ok {
		out.Null()
		return false
	}
	out.Int(reply)
	if next != old {
		s.write(k, next)
	}
	return next != old || grows && s.action != get
}
