// Package engine stores keys and runs commands on them. It opens no sockets or
// files, and reads the time only from the clock it is given.
//
// An [Engine] has numbered spaces. Each [Space] spreads its 16,384 slots over
// 64 shards, each with its own lock and memory. A [Client] runs a command on
// the caller's goroutine: it takes the locks that the command's [Spec] asks
// for, gives the handler a [Tx], and commits.
//
// Handlers reach data through [Key], whose writes can be undone and are
// recorded as effects in the engine's [Log]. The data types and their commands
// are in the packages under engine/family.
package engine

import (
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// Config says how to build an Engine.
type Config struct {
	// Clock returns the time of day.
	Clock func() time.Time
	// Spaces is the number of spaces.
	Spaces int
	// Apart lists the spaces that have a memory budget of their own.
	Apart []int
	// Families are the commands and data types to start with.
	Families []Family
	// StepAside, if set, lets other clients have the core between the pieces of long work.
	StepAside func()
}

// An Engine holds a node's data. Its methods are safe for concurrent use,
// except where they say otherwise.
type Engine struct {
	clock    func() time.Time
	aside    func()
	seed     maphash.Seed
	pool     slab.Pool
	spaces   []Space
	budgets  []*budget // the shared one first
	commands Commands
	kinds    [typeCount]Kind
	pins     []func(*Key) bool
	log      Log
	receipts receipts
	counters [counterCount]atomic.Int64
	arrivals atomic.Int64 // numbers the waiters

	spareHandles sync.Pool
	parallel     bool // clients may run on several cores at once

	awaited, awaitedOrGone atomic.Int64

	streamBlockEntries atomic.Int64

	events   atomic.Pointer[eventListener]
	witness  atomic.Pointer[WriteWitness]
	monitor  atomic.Pointer[Monitor]
	follower atomic.Pointer[Follower]
	monopoly atomic.Pointer[Monopoly]

	placement atomic.Pointer[Placement]
}

// New returns an empty engine. Keep its Janitor going, and Close at the end.
func New(config Config) *Engine {
	e := &Engine{clock: config.Clock, aside: config.StepAside, seed: maphash.MakeSeed(), spaces: make([]Space, config.Spaces)}
	for i := range e.spaces {
		e.spaces[i].index = i
	}
	e.log.engine, e.parallel = e, runtime.GOMAXPROCS(0) > 1
	e.SetStreamBlockEntries(DefaultStreamBlockEntries)
	e.log.moveReleasePoint()
	e.makeBudgets(config.Apart)
	e.receipts.start(config.Spaces)
	e.Register(coreEffects)
	e.Register(receiptEffects)
	for _, family := range config.Families {
		e.Register(family)
	}
	return e
}

// Register adds a family's commands. It must precede the first NewClient.
func (e *Engine) Register(family Family) {
	if family.Kind.Type != TypeNone {
		e.kinds[family.Kind.Type] = family.Kind
	}
	if family.Pins != nil {
		e.pins = append(e.pins, family.Pins)
	}
	for _, spec := range family.Commands {
		spec.Family = family.Name
		e.commands.add(&spec)
	}
}

// Commands returns the command table.
func (e *Engine) Commands() *Commands { return &e.commands }

// Log returns the ordered log of the engine's changes.
func (e *Engine) Log() *Log { return &e.log }

// Spaces returns the number of spaces.
func (e *Engine) Spaces() int { return len(e.spaces) }

// Space returns the space with this number, which must be below Spaces.
func (e *Engine) Space(index int) *Space { return &e.spaces[index] }

// StepAside lets other clients have the core. Long work calls it about every
// half millisecond. It is the one wait allowed under a lock.
func (e *Engine) StepAside() {
	if e.aside != nil {
		e.aside()
	}
}

// Close releases the engine's memory. No client may be running, or run again.
func (e *Engine) Close() { e.pool.Close() }

func (e *Engine) hash(key []byte) uint64 { return maphash.Bytes(e.seed, key) }
