// Package limiters is the built-in library of rate limiters: their Lua, and the arguments that each takes.
//
// Each is a small program of its own, so a call pays only for the limiter that it uses.
package limiters

import (
	"embed"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

//go:embed *.lua
var files embed.FS

const (
	// maxCount lets a limiter count bytes, and keeps sums of counts exact in Lua's numbers.
	maxCount = 1_000_000_000_000
	// maxSeconds is ten years, which is exact in Lua's numbers even as microseconds.
	maxSeconds = 3660 * 24 * 60 * 60
)

const release = "brink.release"

// A Limiter is a Lua script that takes one key.
type Limiter struct {
	// Name is what FCALL calls it. No library can register a name with a dot.
	Name string

	parts      []string
	parameters []parameter
}

// A parameter is a whole number from least to most, or any text if most is zero.
type parameter struct {
	name        string
	least, most int64
	optional    bool
}

func count(name string) parameter  { return parameter{name: name, least: 1, most: maxCount} }
func millis(name string) parameter { return parameter{name: name, least: 1, most: maxSeconds * 1000} }
func amount(name string) parameter { return parameter{name: name, most: maxCount, optional: true} }

// Functions returns the limiters that FCALL runs.
func Functions() []Limiter {
	limit, window, cost, holder := count("limit"), millis("window_ms"), amount("cost"), parameter{name: "holder"}
	return []Limiter{
		{"brink.fixed_window", []string{"counter", "fixed_window"}, []parameter{limit, window, cost}},
		{"brink.sliding_window", []string{"counter", "sliding_window"}, []parameter{limit, window, cost}},
		{"brink.sliding_log", []string{"sliding_log"}, []parameter{limit, window, cost}},
		{"brink.token_bucket", []string{"counter", "token_bucket"}, []parameter{count("capacity"), count("refill"), millis("interval_ms"), cost}},
		{"brink.gcra", []string{"counter", "cell_rate", "gcra"}, []parameter{count("burst"), count("count"), millis("period_ms"), cost}},
		{"brink.acquire", []string{"acquire"}, []parameter{limit, millis("lease_ms"), holder}},
		{release, []string{"release"}, []parameter{holder}},
	}
}

// OnlyFrees reports whether the limiter needs no memory, and so works in a full space.
func (l Limiter) OnlyFrees() bool { return l.Name == release }

// Throttle returns the limiter behind CL.THROTTLE.
func Throttle() Limiter {
	return Limiter{"cl.throttle", []string{"counter", "cell_rate", "throttle"}, []parameter{
		{name: "max_burst", most: maxCount}, count("count"), {name: "period", least: 1, most: maxSeconds}, amount("quantity"),
	}}
}

// Source returns the limiter's Lua, which relies on Check.
func (l *Limiter) Source() string {
	var source []byte
	for _, part := range append([]string{"common"}, l.parts...) {
		text, err := files.ReadFile(part + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, text...)
	}
	return string(source)
}

// Usage shows the arguments that follow the key.
func (l *Limiter) Usage() string {
	names := make([]string, len(l.parameters))
	for i, p := range l.parameters {
		if names[i] = p.name; p.optional {
			names[i] = "[" + p.name + "]"
		}
	}
	return strings.Join(names, " ")
}

// Check returns the error to reply with, if the limiter does not take these arguments.
func (l *Limiter) Check(keys, args [][]byte) error {
	if len(keys) != 1 || len(args) > len(l.parameters) || len(args) < len(l.parameters) && !l.parameters[len(args)].optional {
		return engine.Errorf("ERR wrong number of arguments for '%s': it takes one key, then %s", l.Name, l.Usage())
	}
	for i, text := range args {
		p := &l.parameters[i]
		if p.most == 0 {
			continue
		}
		if _, err := arg.IntInOr(text, p.least, p.most, engine.ErrNotInteger); err != nil {
			return engine.Errorf("ERR %s must be a whole number from %d to %d, not %s", p.name, p.least, p.most, engine.Quote(text))
		}
	}
	return nil
}
