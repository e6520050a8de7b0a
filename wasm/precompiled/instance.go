package precompiled

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinkcache/brink/wasm"
)

// maxMemory is the highest limit, which leaves room in the address space of a sandbox.
const maxMemory = 1 << 30

// ErrMemory stops a call that needs more than its limit. One that takes too long gets wasm.ErrTimeout.
var ErrMemory = errors.New("it needs more memory than a script may use")

// A Trap is a fault in the module's own code, such as a division by zero, a panic or a misuse of the ABI.
type Trap string

func (t Trap) Error() string { return string(t) }

// Limits bound a call.
type Limits struct {
	Timeout time.Duration
	// Memory counts linear memory, the values that cross, and the Host's overhead.
	Memory int
	// Poll, unless nil, is called now and then by a long call. An error from it stops the call.
	Poll func() error
}

// A Host serves one call.
type Host interface {
	// Command runs a command, and adds one value to reply. It returns the work
	// in about nanoseconds, and the bytes that it now holds for the whole call.
	Command(args [][]byte, reply *Values) (fuel, overhead int)
	// Reply gets the result, which is one complete value.
	Reply(result *Values)
}

// A snapshot is the state in which each call starts.
type snapshot struct {
	memory  []byte
	globals []uint64
	clock   time.Duration
}

// An instance runs one call at a time.
type instance struct {
	sandbox *wasm.Sandbox[*instance]
	entry   *wasm.Entry
	globals []wasm.Global
	meter   wasm.Meter

	pages  int // of memory, as the module sees it
	clock  time.Duration
	stderr []byte

	limit, overhead int
	failure         error
	loading         *Module // set while it initialises
	host            Host

	inbox, words, outbox Values
	current              Value
	args                 [][]byte
	owed                 []int64 // the values that the reply and each open array in it still lack
}

func (p *pool) newInstance() (*instance, error) {
	in := &instance{meter: p.runtime.Meter()}
	var err error
	if in.sandbox, err = p.runtime.NewSandbox(p.code, in); err != nil {
		return nil, err
	}
	in.entry = in.sandbox.Entry(dispatcherName)
	for _, name := range p.globals {
		in.globals = append(in.globals, in.sandbox.Global(name))
	}
	return in, nil
}

func (in *instance) takeSnapshot() snapshot {
	s := snapshot{memory: append([]byte(nil), in.sandbox.Memory(0)...), clock: in.clock}
	for _, global := range in.globals {
		s.globals = append(s.globals, global.Get())
	}
	return s
}

func (in *instance) restore(s *snapshot) {
	memory := in.sandbox.Memory(len(s.memory))
	clear(memory[copy(memory, s.memory):])
	for i, global := range in.globals {
		global.Set(s.globals[i])
	}
	in.pages, in.clock = len(s.memory)/wasm.PageSize, s.clock
}

func (in *instance) start(limits Limits) {
	in.meter.Start(limits.Timeout, limits.Poll)
	in.limit, in.overhead, in.failure = min(limits.Memory, maxMemory), 0, nil
	in.stderr, in.owed, in.current = in.stderr[:0], append(in.owed[:0], 1), Value{}
	in.inbox.Reset()
	in.words.Reset()
	in.outbox.Reset()
}

// enter calls one of the module's entry points.
func (in *instance) enter(entry int) error {
	in.entry.Stack[0] = uint64(entry)
	err := in.entry.Call()
	if err == nil {
		return nil
	}
	if in.failure == nil {
		in.failure = Trap(strings.TrimPrefix(firstLine(err.Error()), "wasm error: "))
	}
	if trap, ok := errors.AsType[Trap](in.failure); ok && len(in.stderr) > 0 {
		return Trap(fmt.Sprintf("%s, after writing %q", trap, firstLine(string(in.stderr))))
	}
	return in.failure
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (in *instance) stop(reason error) {
	in.failure = reason
	panic(wasm.ErrUnwind)
}

func (in *instance) trap(format string, args ...any) { in.stop(Trap(fmt.Sprintf(format, args...))) }

func (in *instance) burn(fuel int) {
	if in.meter.Fuel -= fuel; in.meter.Fuel < 0 {
		if reason := in.meter.Check(); reason != nil {
			in.stop(reason)
		}
	}
}

// needs stops the call unless it has room for so many more bytes.
func (in *instance) needs(bytes uint64) {
	used := in.pages*wasm.PageSize + in.inbox.size() + in.words.size() + in.outbox.size() + in.overhead
	if uint64(used)+bytes > uint64(in.limit) {
		in.stop(ErrMemory)
	}
}

// footprint returns what the instance holds between calls.
func (in *instance) footprint() int {
	return len(in.sandbox.Memory(0)) + in.inbox.capacity() + in.words.capacity() + in.outbox.capacity()
}
