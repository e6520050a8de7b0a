package engine

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// A Counter is one of an engine's running totals.
type Counter uint8

// The counters.
const (
	Hits           Counter = iota // keys that a read found
	Misses                        // keys that a read did not
	Expired                       // keys removed at their deadline
	ExpiredMembers                // members removed at theirs
	Evicted                       // keys removed to make room
	Changes                       // commands that changed something, and removals by the node
	counterCount
)

// Counter returns a total, as far as clients have published it.
func (e *Engine) Counter(counter Counter) int64 { return e.counters[counter].Load() }

// Count adds to a total.
func (tx *Tx) Count(counter Counter, n int) { tx.client.tally.counters[counter] += int64(n) }

// CommandFigures are the totals of one command.
type CommandFigures struct {
	Calls, Failed, Rejected int64
	Spent                   time.Duration
}

type commandFigures struct {
	calls, failed, rejected, spent atomic.Int64
	timed                          [histogramBuckets]atomic.Int64
}

// Figures returns the command's totals, as far as clients have published them.
func (s *Spec) Figures() CommandFigures {
	f := s.figures
	return CommandFigures{f.calls.Load(), f.failed.Load(), f.rejected.Load(), time.Duration(f.spent.Load())}
}

// AddFigures adds what only the host knows: refusals, time, and the commands that it runs itself.
func (s *Spec) AddFigures(more CommandFigures) {
	addUnlessZero(&s.figures.calls, more.Calls)
	addUnlessZero(&s.figures.failed, more.Failed)
	addUnlessZero(&s.figures.rejected, more.Rejected)
	addUnlessZero(&s.figures.spent, int64(more.Spent))
}

func addUnlessZero(total *atomic.Int64, n int64) {
	if n != 0 {
		total.Add(n)
	}
}

// ResetFigures zeroes the totals of the engine and its commands, but for Changes.
func (e *Engine) ResetFigures() {
	for counter := range Changes {
		e.counters[counter].Store(0)
	}
	for _, command := range e.commands.all {
		for _, spec := range append([]*Spec{command}, command.Subcommands...) {
			f := spec.figures
			for _, total := range []*atomic.Int64{&f.calls, &f.failed, &f.rejected, &f.spent} {
				total.Store(0)
			}
			for i := range f.timed {
				f.timed[i].Store(0)
			}
		}
	}
}

// A tally gathers a client's counts, so that cores do not contend for the totals on every command.
type tally struct {
	counters [counterCount]int64
	commands [16]commandTally // a cache, by the command's number
	used     uint16           // a bit for each of them that has counts
}

type commandTally struct {
	spec          *Spec
	calls, failed int64
}

func (t *tally) call(spec *Spec, failed bool) {
	i := uint(spec.id) % uint(len(t.commands))
	if t.commands[i].spec != spec && t.commands[i].calls != 0 {
		i ^= 1 // Two of a script's commands may share a place.
	}
	c := &t.commands[i]
	t.used |= 1 << i
	if c.spec != spec {
		c.publish()
		c.spec = spec
	}
	c.calls++
	c.failed += OneIf(failed)
}

func (c *commandTally) publish() {
	if c.calls != 0 {
		c.spec.AddFigures(CommandFigures{Calls: c.calls, Failed: c.failed})
		c.calls, c.failed = 0, 0
	}
}

// PublishFigures adds the client's counts to the totals. Call it after each batch of commands.
func (c *Client) PublishFigures() {
	for counter, n := range &c.tally.counters {
		addUnlessZero(&c.tx.engine.counters[counter], n)
	}
	c.tally.counters = [counterCount]int64{}
	for ; c.tally.used != 0; c.tally.used &= c.tally.used - 1 {
		c.tally.commands[bits.TrailingZeros16(c.tally.used)].publish()
	}
}
