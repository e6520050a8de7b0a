package stream

import (
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var readCommands = []engine.Spec{
	{Name: "xlen", Usage: "key", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.OneKey, Run: xlen},
	{Name: "xrange", Usage: "key start end [COUNT count]", Arity: -4, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: oldestFirst.xrange},
	{Name: "xrevrange", Usage: "key end start [COUNT count]", Arity: -4, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: newestFirst.xrange},
	{Name: "xread", Usage: "[COUNT count] [BLOCK ms] STREAMS key [key ...] id|$|+ [id|$|+ ...]",
		Arity: -4, Flags: engine.ReadOnly | engine.Blocking, FindKeys: findStreams, Run: xread},
}

// fewStreams is how many streams one read can name without allocating.
const fewStreams = 4

func xlen(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := open(tx, args[1])
	switch {
	case err != nil:
		return err
	case s.missing():
		out.Int(0)
	default:
		out.Int(int64(s.length))
	}
	return nil
}

// parseCount reads a count, of which a negative one means zero.
func parseCount(text []byte) (int, error) {
	n, err := arg.Int(text)
	return int(min(max(n, 0), unlimited)), err
}

func (order direction) xrange(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	start, end := args[2], args[3]
	if order == newestFirst {
		start, end = end, start
	}
	in, err := parseInterval(start, end)
	count := unlimited
	for options := args[4:]; err == nil && len(options) > 0; options = options[2:] {
		if len(options) < 2 || !arg.Is(options[0], "count") {
			return engine.ErrSyntax
		}
		count, err = parseCount(options[1])
	}
	if err != nil {
		return err
	}
	switch s, err := open(tx, args[1]); {
	case err != nil:
		return err
	case s.missing():
		reply.Array(0)
	case count == 0:
		reply.NullArray()
	default:
		out := newReplier(tx, reply)
		out.entries(s.choose(in, order, count))
	}
	return nil
}

// findStreams finds the keys of XREAD and XREADGROUP.
func findStreams(positions []int, args [][]byte) []int {
	for i := 1; i < len(args); i++ {
		switch {
		case arg.Is(args[i], "streams"):
			for j := range (len(args) - i - 1) / 2 {
				positions = append(positions, i+1+j)
			}
			return positions
		case arg.Is(args[i], "group"):
			i += 2
		case !arg.Is(args[i], "noack"):
			i++
		}
	}
	return positions
}

// A reading is what an XREAD or XREADGROUP asks for.
type reading struct {
	keys, ids [][]byte
	count     int
	blocks    bool
	timeout   time.Duration

	grouped         bool // the command is XREADGROUP
	named           bool
	group, consumer []byte
	noAck           bool
	claims          bool
	minIdle         int64
}

func (r *reading) parse(tx *engine.Tx, args [][]byte) (err error) {
	for ; err == nil; args = args[2:] {
		for ; len(args) > 0 && arg.Is(args[0], "noack"); args = args[1:] {
			if r.noAck = true; !r.grouped {
				return onlyForGroups("NOACK")
			}
		}
		switch {
		case len(args) < 2:
			return engine.ErrSyntax
		case arg.Is(args[0], "streams"):
			return r.parseStreams(tx, args[1:])
		case arg.Is(args[0], "count"):
			r.count, err = parseCount(args[1])
		case arg.Is(args[0], "block"):
			r.blocks = true
			r.timeout, err = arg.TimeoutMillis(tx, args[1])
		case arg.Is(args[0], "group") && len(args) > 2:
			if !r.grouped {
				return onlyForGroups("GROUP")
			}
			r.named, r.group, r.consumer, args = true, args[1], args[2], args[1:]
		case arg.Is(args[0], "claim") && r.grouped:
			if r.minIdle, err = arg.IntOr(args[1], engine.Error("ERR min-idle-time is not an integer or out of range")); r.minIdle < 0 {
				return engine.Error("ERR min-idle-time must be a positive integer")
			}
			r.claims = true
		default:
			return engine.ErrSyntax
		}
	}
	return err
}

func onlyForGroups(option string) error {
	return engine.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
}

func (r *reading) parseStreams(tx *engine.Tx, args [][]byte) error {
	if len(args)%2 != 0 {
		newest := '$'
		if r.grouped {
			newest = '>'
		}
		return engine.Errorf("ERR Unbalanced '%s' list of streams: for each stream key an ID or '%c' must be specified.", tx.Command().Name, newest)
	}
	if r.grouped && !r.named {
		return engine.Error("ERR Missing GROUP option for XREADGROUP")
	}
	if r.count == 0 {
		r.count = unlimited
	}
	r.keys, r.ids = args[:len(args)/2], args[len(args)/2:]
	return arg.CheckRepeats(tx, r.keys)
}

// A cursor is where XREAD starts in one stream, which may be missing.
type cursor struct {
	stream *stream
	after  ID
}

func (c cursor) ready() bool { return c.stream != nil && c.after.Less(c.stream.topID()) }

func openCursor(tx *engine.Tx, key, id []byte) (c cursor, err error) {
	s, err := open(tx, key)
	if err != nil {
		return c, err
	}
	switch c.stream = s.stream; {
	case string(id) == ">":
		err = engine.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	case string(id) != "$" && string(id) != "+":
		c.after, err = ParseID(id)
	case s.missing():
	case string(id) == "+" && s.length > 0:
		c.after, _ = s.last.previous()
	default:
		c.after = s.last
	}
	return c, err
}

func xread(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	var r reading
	if err := r.parse(tx, args[1:]); err != nil {
		return err
	}
	cursors, ready := make([]cursor, 0, fewStreams), 0
	for i, key := range r.keys {
		c, err := openCursor(tx, key, r.ids[i])
		if err != nil {
			return err
		}
		if cursors = append(cursors, c); c.ready() {
			ready++
		}
	}
	switch {
	case ready > 0:
		out := newReplier(tx, reply)
		out.streams(ready)
		for i, c := range cursors {
			if c.ready() {
				out.streamName(r.keys[i])
				out.entries(c.stream.choose(after(c.after), oldestFirst, r.count))
			}
		}
	case r.blocks:
		retry := slices.Clone(args)
		for i, c := range cursors {
			if string(r.ids[i]) == "$" {
				retry[len(args)-len(cursors)+i] = c.after.Append(nil) // Scratch memory would not outlast the handler.
			}
		}
		return tx.Block(engine.Wait{Keys: r.keys, For: engine.TypeStream, Timeout: r.timeout, Retry: retry}, reply)
	default:
		reply.NullArray()
	}
	return nil
}
