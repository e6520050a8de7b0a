package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// Effects is a sequence of changes, each a command that repeats it exactly:
//
//	effect = uvarint(space) uvarint(count<<1 | keyed) count*string
//	string = uvarint(length) bytes
//
// The first string is the command's name. If keyed, the second is its only key.
type Effects []byte

// An Effect is one change.
type Effect struct {
	Space int
	Keyed bool
	Args  [][]byte
}

// Append adds an effect on a key.
func (e Effects) Append(space int, command string, key []byte, args ...[]byte) Effects {
	e = binary.AppendUvarint(binary.AppendUvarint(e, uint64(space)), uint64(2+len(args))<<1|1)
	return appendStrings(appendString(appendString(e, command), key), args)
}

// AppendKeyless adds an effect that names no key.
func (e Effects) AppendKeyless(space int, command string, args ...[]byte) Effects {
	return appendStrings(e.appendHeader(space, 1+len(args), command), args)
}

// appendHeader begins an effect that names no key, and has count strings in all.
func (e Effects) appendHeader(space, count int, command string) Effects {
	return appendString(binary.AppendUvarint(binary.AppendUvarint(e, uint64(space)), uint64(count)<<1), command)
}

// AppendKey adds the effects that make a key, in the given space and whatever
// it holds there, a copy of k.
func (e Effects) AppendKey(space int, k *Key) Effects {
	if k.Type() != TypeString { // Setting a string replaces anything.
		e = e.Append(space, effectDelete, k.name)
	}
	if k.Exists() {
		k.Export(func(command string, args ...[]byte) { e = e.Append(space, command, k.name, args...) })
	}
	if k.Deadline() != NoDeadline {
		e = e.Append(space, effectDeadline, k.name, k.tx.FormatInt(k.Deadline()))
	}
	return e
}

func appendString[S string | []byte](e Effects, s S) Effects {
	return append(binary.AppendUvarint(e, uint64(len(s))), s...)
}

func appendStrings(e Effects, args [][]byte) Effects {
	for _, arg := range args {
		e = appendString(e, arg)
	}
	return e
}

var errBadEffects = errors.New("malformed change record")

// Each decodes the effects in order, until visit fails. The Effect and its
// slice of arguments are reused; the arguments' bytes are views of e.
func (e Effects) Each(visit func(*Effect) error) error {
	var effect Effect
	for len(e) > 0 {
		var encoded Effects
		if encoded, e = e.Cut(&effect); encoded == nil {
			return errBadEffects
		}
		if err := visit(&effect); err != nil {
			return err
		}
	}
	return nil
}

// Cut decodes the first effect into one whose slice of arguments it reuses.
// It returns that effect's bytes and those that follow, or nils if it is malformed.
func (e Effects) Cut(effect *Effect) (first, rest Effects) {
	space, rest := e.cutNumber(1 << 30)
	header, rest := rest.cutNumber(2*len(rest) + 1)
	if space < 0 || header < 2 || header == 3 {
		return nil, nil
	}
	effect.Space, effect.Keyed, effect.Args = space, header&1 != 0, effect.Args[:0]
	for range header >> 1 {
		var length int
		if length, rest = rest.cutNumber(len(rest)); length < 0 || length > len(rest) {
			return nil, nil
		}
		effect.Args, rest = append(effect.Args, rest[:length:length]), rest[length:]
	}
	return e[:len(e)-len(rest)], rest
}

// cutNumber returns -1 unless a number up to limit comes first.
func (e Effects) cutNumber(limit int) (int, Effects) {
	value, size := binary.Uvarint(e)
	if size <= 0 || value > uint64(limit) {
		return -1, nil
	}
	return int(value), e[size:]
}

// ErrMissingSpace is in the error for an effect that was recorded by an engine with more spaces.
var ErrMissingSpace = errors.New("a change record is for a space that does not exist")

func missingSpace(space, spaces int) error {
	return fmt.Errorf("%w: it names space %d, but the spaces are 0 to %d", ErrMissingSpace, space, spaces-1)
}

func (e *Engine) resolveEffect(effect *Effect) (*Spec, error) {
	spec := e.commands.find(effect.Args[0])
	switch {
	case effect.Space >= len(e.spaces):
		return nil, missingSpace(effect.Space, len(e.spaces))
	case spec == nil || effect.Keyed && (!spec.oneKey || spec.Keys.First != 1 || spec.Flags&Write == 0):
		return nil, fmt.Errorf("a change record has the unknown effect %s", Quote(effect.Args[0]))
	}
	return spec.Resolve(effect.Args)
}

// Apply repeats one effect, whose locks must be held. It records the effect
// again, but raises no keyspace event.
func (tx *Tx) Apply(effect *Effect) error {
	spec, err := tx.engine.resolveEffect(effect)
	if err != nil {
		return err
	}
	return tx.repeat(effect.Space, spec, effect.Args)
}

func (tx *Tx) repeat(in int, spec *Spec, args [][]byte) error {
	space, replaying := tx.space, tx.replaying
	tx.space, tx.replaying = &tx.engine.spaces[in], true
	err := tx.invoke(spec, args, Discard)
	tx.space, tx.replaying = space, replaying
	return err
}

// The effects of the engine's own writes.
const (
	// EffectSet takes a string, and optionally its deadline.
	EffectSet      = "@set"
	effectDeadline = "@deadline"
	effectDelete   = "@del"
	effectFlush    = "@flush"
	// EffectSwap takes the number of the other space.
	EffectSwap = "@swap"
)

var coreEffects = Family{Commands: []Spec{
	{Name: EffectSet, Arity: -3, Flags: Write | Internal, Keys: OneKey, Run: replaySet},
	{Name: effectDeadline, Arity: 3, Flags: Write | Internal, Keys: OneKey, Run: replayDeadline},
	{Name: effectDelete, Arity: 2, Flags: Write | Internal, Keys: OneKey, Run: replayDelete},
	{Name: effectFlush, Arity: 1, Flags: Write | Internal, Locks: lockCurrent, Run: replayFlush},
	{Name: EffectSwap, Arity: 2, Flags: Write | Internal, Locks: lockAll, Run: replaySwap},
}}

func lockCurrent(plan *Plan, _ [][]byte) { plan.Space(plan.Current()) }
func lockAll(plan *Plan, _ [][]byte)     { plan.AllSpaces() }

func replaySet(tx *Tx, args [][]byte, _ Reply) (err error) {
	var deadline int64
	if len(args) > 3 {
		if deadline, err = strconv.ParseInt(string(args[3]), 10, 64); err != nil {
			return errBadEffects
		}
	}
	k := tx.Open(args[1])
	k.SetString(args[2], deadline)
	for _, pins := range tx.engine.pins {
		if !k.space.partial && pins(k) {
			k.Pin()
		}
	}
	return nil
}

func replayDeadline(tx *Tx, args [][]byte, _ Reply) error {
	deadline, err := strconv.ParseInt(string(args[2]), 10, 64)
	k := tx.Open(args[1])
	if err != nil || !k.Exists() {
		return errBadEffects
	}
	k.SetDeadline(deadline)
	return nil
}

func replayDelete(tx *Tx, args [][]byte, _ Reply) error {
	tx.Open(args[1]).Delete()
	return nil
}

func replayFlush(tx *Tx, _ [][]byte, _ Reply) error {
	tx.Flush(tx.space.index)
	return nil
}

func replaySwap(tx *Tx, args [][]byte, _ Reply) error {
	other, err := swappedWith(args[1], len(tx.engine.spaces))
	if err == nil {
		tx.Swap(tx.space.index, other)
	}
	return err
}

func swappedWith(text []byte, spaces int) (int, error) {
	other, err := strconv.Atoi(string(text))
	switch {
	case err != nil || other < 0:
		return 0, errBadEffects
	case other >= spaces:
		return 0, missingSpace(other, spaces)
	}
	return other, nil
}
