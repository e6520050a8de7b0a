package hash

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	fieldsUsage     = "FIELDS numfields field [field ...]"
	conditionsUsage = " [NX|XX|GT|LT] " + fieldsUsage
)

var expiryCommands = []engine.Spec{
	{Name: "hexpire", Usage: "key seconds" + conditionsUsage, Arity: -6, Flags: writes, Keys: engine.OneKey, Run: hexpire(arg.EX)},
	{Name: "hpexpire", Usage: "key milliseconds" + conditionsUsage, Arity: -6, Flags: writes, Keys: engine.OneKey, Run: hexpire(arg.PX)},
	{Name: "hexpireat", Usage: "key unix-seconds" + conditionsUsage, Arity: -6, Flags: writes, Keys: engine.OneKey, Run: hexpire(arg.EXAT)},
	{Name: "hpexpireat", Usage: "key unix-milliseconds" + conditionsUsage, Arity: -6, Flags: writes, Keys: engine.OneKey, Run: hexpire(arg.PXAT)},
	{Name: "hpersist", Usage: "key " + fieldsUsage, Arity: -5, Flags: writes, Keys: engine.OneKey, Run: hpersist},
	{Name: "httl", Usage: "key " + fieldsUsage, Arity: -5, Flags: reads, Keys: engine.OneKey, Run: httl(arg.EX)},
	{Name: "hpttl", Usage: "key " + fieldsUsage, Arity: -5, Flags: reads, Keys: engine.OneKey, Run: httl(arg.PX)},
	{Name: "hexpiretime", Usage: "key " + fieldsUsage, Arity: -5, Flags: reads, Keys: engine.OneKey, Run: httl(arg.EXAT)},
	{Name: "hpexpiretime", Usage: "key " + fieldsUsage, Arity: -5, Flags: reads, Keys: engine.OneKey, Run: httl(arg.PXAT)},
	{Name: effectDeadline, Arity: 4, Flags: engine.Write | engine.Internal, Keys: engine.OneKey, Run: replayDeadline},
}

const (
	errFieldCount  engine.Error = "ERR numfields should be greater than 0 and match the provided number of fields"
	errBadDeadline engine.Error = "ERR a field's deadline is malformed, or its field is missing"
)

// What HEXPIRE and HPERSIST reply for a field, besides what HTTL does.
const (
	replyRefused = 0
	replyChanged = 1
	replyExpired = 2
)

// splitAtFields divides arguments into those before the word FIELDS and those after it.
func splitAtFields(args [][]byte) (options, counted [][]byte, err error) {
	at := slices.IndexFunc(args[:len(args)-1], func(word []byte) bool { return arg.Is(word, "fields") })
	if at < 0 {
		return nil, nil, errFieldCount
	}
	return args[:at], args[at+1:], nil
}

// readFields reads a number of fields, and returns their arguments, stride to a field.
func readFields(counted [][]byte, stride int, mismatch error) ([][]byte, error) {
	count, err := arg.Int(counted[0])
	fields := counted[1:]
	if err == nil && (count == 0 || len(fields)%stride != 0 || count != int64(len(fields)/stride)) {
		err = mismatch
	}
	return fields, err
}

// openWithFields reads a command that has no options. Like Valkey, it does not check the word FIELDS.
func openWithFields(tx *engine.Tx, args [][]byte, mismatch error) (hash, [][]byte, error) {
	fields, err := readFields(args[3:], 1, mismatch)
	if err != nil {
		return hash{}, nil, err
	}
	h, err := open(tx, args[1])
	return h, fields, err
}

// expire gives a field a deadline that a command asked for, and returns HEXPIRE's reply.
func (h hash) expire(field []byte, deadline int64, conditions arg.Conditions) int64 {
	current, found := h.deadline(field)
	switch tx := h.key.Tx(); {
	case !found:
		return arg.ReplyMissing
	case !conditions.Allow(current, deadline):
		return replyRefused
	case tx.Passed(deadline):
		tx.Count(engine.ExpiredMembers, h.remove(field))
		return replyExpired
	}
	h.setDeadline(field, deadline)
	return replyChanged
}

// notifyExpire raises the event of a command that gave some fields a deadline.
func (h hash) notifyExpire(deadline int64) {
	if h.key.Tx().Passed(deadline) {
		h.key.NotifyRemoval(engine.EventHash, "hexpired")
	} else {
		h.key.Notify(engine.EventHash, "hexpire")
	}
}

// persist removes a field's deadline, and returns HPERSIST's reply.
func (h hash) persist(field []byte) int64 {
	switch deadline, found := h.deadline(field); {
	case !found:
		return arg.ReplyMissing
	case deadline == engine.NoDeadline:
		return arg.ReplyPersistent
	}
	h.setDeadline(field, engine.NoDeadline)
	return replyChanged
}

func hexpire(expiry arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		options, counted, err := splitAtFields(args[3:])
		if err != nil {
			return err
		}
		conditions, err := arg.ReadConditions(options)
		if err != nil {
			return err
		}
		fields, err := readFields(counted, 1, errFieldCount)
		if err != nil {
			return err
		}
		deadline, err := expiry.Deadline(tx, args[2], 0)
		if err != nil {
			return err
		}
		h, err := open(tx, args[1])
		if err == nil && replyEach(fields, out, func(field []byte) int64 { return h.expire(field, deadline, conditions) }) {
			h.notifyExpire(deadline)
		}
		return err
	}
}

// replyEach replies with the outcome of a change to each field, and reports whether any took place.
func replyEach(fields [][]byte, out engine.Reply, change func(field []byte) int64) (changed bool) {
	out.Array(len(fields))
	for _, field := range fields {
		outcome := change(field)
		changed = changed || outcome >= replyChanged
		out.Int(outcome)
	}
	return changed
}

func hpersist(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	h, fields, err := openWithFields(tx, args, errFieldCount)
	if err == nil && replyEach(fields, out, h.persist) {
		h.key.Notify(engine.EventHash, "hpersist")
	}
	return err
}

func httl(as arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		h, fields, err := openWithFields(tx, args, engine.ErrSyntax)
		if err != nil {
			return err
		}
		out.Array(len(fields))
		for _, field := range fields {
			deadline, found := h.deadline(field)
			out.Int(as.Show(tx, deadline, found))
		}
		return nil
	}
}

func replayDeadline(tx *engine.Tx, args [][]byte, _ engine.Reply) error {
	deadline, err := arg.IntInOr(args[2], 0, math.MaxInt64, errBadDeadline)
	if err != nil {
		return err
	}
	h, err := open(tx, args[1])
	if err != nil {
		return err
	}
	if _, found := h.get(args[3]); !found {
		return errBadDeadline
	}
	h.setDeadline(args[3], deadline)
	return nil
}
