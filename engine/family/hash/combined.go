package hash

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const timeUsage = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

// combinedCommands read or write fields and settle their fate in one step.
var combinedCommands = []engine.Spec{
	{Name: "hgetdel", Usage: "key " + fieldsUsage, Arity: -5, Flags: writes, Keys: engine.OneKey, Run: hgetdel},
	{Name: "hgetex", Usage: "key [" + timeUsage + "|PERSIST] " + fieldsUsage, Arity: -5, Flags: writes, Keys: engine.OneKey, Run: hgetex},
	{
		Name: "hsetex", Usage: "key [NX|XX] [FNX|FXX] [" + timeUsage + "|KEEPTTL] FIELDS numfields field value [field value ...]",
		Arity: -6, Flags: grows, Keys: engine.OneKey, Run: hsetex,
	},
}

// A demand is what an option requires of a key or of fields.
type demand uint8

const (
	either demand = iota
	absent
	present
)

func (d demand) metBy(exists bool) bool { return d == either || exists == (d == present) }

// choose makes a demand, and reports whether it agrees with an earlier one.
func (d *demand) choose(next demand) bool {
	agrees := *d == either || *d == next
	*d = next
	return agrees
}

// A request is the arguments of HGETEX or HSETEX.
type request struct {
	onKey, onFields demand
	untimed         bool // PERSIST or KEEPTTL
	expiry          arg.Expiry
	time            []byte
	fields          [][]byte
}

func (r *request) timed() bool { return r.expiry != arg.Expiry{} }

func (r *request) read(args [][]byte, setting bool) error {
	options, counted, err := splitAtFields(args[2:])
	if err != nil {
		return err
	}
	untimed, stride := "persist", 1
	if setting {
		untimed, stride = "keepttl", 2
	}
	for i := 0; i < len(options); i++ {
		var ok bool
		switch expiry, isTime := arg.ExpiryOption(options[i]); {
		case isTime && i+1 < len(options):
			ok = !r.untimed && (!r.timed() || r.expiry == expiry)
			i++
			r.expiry, r.time = expiry, options[i]
		case arg.Is(options[i], untimed):
			ok, r.untimed = !r.timed(), true
		case setting:
			ok = r.readDemand(options[i])
		}
		if !ok {
			return engine.ErrSyntax
		}
	}
	r.fields, err = readFields(counted, stride, errFieldCount)
	return err
}

func (r *request) readDemand(option []byte) (ok bool) {
	switch {
	case arg.Is(option, "nx"):
		return r.onKey.choose(absent)
	case arg.Is(option, "xx"):
		return r.onKey.choose(present)
	case arg.Is(option, "fnx"):
		return r.onFields.choose(absent)
	case arg.Is(option, "fxx"):
		return r.onFields.choose(present)
	}
	return false
}

func (r *request) deadline(tx *engine.Tx) (int64, error) {
	if !r.timed() {
		return engine.NoDeadline, nil
	}
	return r.expiry.Deadline(tx, r.time, 0)
}

// replyThen replies with each field's value before it changes the field, and reports whether any changed.
func (h hash) replyThen(fields [][]byte, out engine.Reply, change func(field []byte) bool) (changed bool) {
	out.Array(len(fields))
	for _, field := range fields {
		replyValue(h.fields(), field, out)
		changed = change(field) || changed
	}
	return changed
}

func hgetdel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	h, fields, err := openWithFields(tx, args, errFieldCount)
	if err == nil && h.replyThen(fields, out, func(field []byte) bool { return h.remove(field) > 0 }) {
		h.key.NotifyRemoval(engine.EventHash, "hdel")
	}
	return err
}

func hgetex(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var r request
	if err := r.read(args, false); err != nil {
		return err
	}
	h, err := open(tx, args[1])
	if err != nil {
		return err
	}
	deadline, err := r.deadline(tx)
	switch {
	case err != nil:
		return err
	case r.timed():
		if h.replyThen(r.fields, out, func(field []byte) bool { return h.expire(field, deadline, arg.Conditions{}) >= replyChanged }) {
			h.notifyExpire(deadline)
		}
	case r.untimed:
		if h.replyThen(r.fields, out, func(field []byte) bool { return h.persist(field) == replyChanged }) {
			h.key.Notify(engine.EventHash, "hpersist")
		}
	default:
		hmget(h.fields(), r.fields, out)
	}
	return nil
}

func hsetex(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var r request
	if err := r.read(args, true); err != nil {
		return err
	}
	h, err := openToGrow(tx, args[1])
	if err != nil {
		return err
	}
	if !r.onKey.metBy(h.key.Exists()) {
		out.Int(0)
		return nil
	}
	deadline, err := r.deadline(tx)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.fields) && r.onFields != either; i += 2 {
		if _, found := h.get(r.fields[i]); !r.onFields.metBy(found) {
			out.Int(0)
			return nil
		}
	}
	h.setAsRequested(&r, deadline)
	out.Int(1)
	return nil
}

func (h hash) setAsRequested(r *request, deadline int64) {
	if r.untimed || r.timed() {
		for i := 0; i < len(r.fields); i += 2 {
			h.update(r.fields[i], r.fields[i+1])
		}
	} else {
		h.set(r.fields)
	}
	if h.key.Notify(engine.EventHash, "hset"); !r.timed() {
		return
	}
	for i := 0; i < len(r.fields); i += 2 {
		h.expire(r.fields[i], deadline, arg.Conditions{})
	}
	if h.key.Notify(engine.EventHash, "hexpire"); h.key.Tx().Passed(deadline) {
		h.key.NotifyRemoval(engine.EventHash, "hexpired")
	}
}
