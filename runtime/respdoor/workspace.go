package respdoor

import "github.com/brinkcache/brink/engine"

const (
	// bufferSize is what a buffer for input starts with.
	bufferSize = 64 << 10
	// outputSize is what one for output starts with. It is small, because
	// thousands of connections may each hold one while they let others run.
	outputSize = 1 << 10
	// minRoom is the least that is worth a read.
	minRoom = 4 << 10
	// What has grown past these is left to the collector.
	keptBuffer = 4 << 20
	keptArgs   = 4096
)

// A workspace is the memory that a connection needs only while it has requests to run.
// Connections borrow one from a pool, so an idle one is small, and busy ones
// take turns with memory that is already in the processor's cache.
type workspace struct {
	input  []byte
	parsed int // of input

	args  [][]byte      // views of input
	calls []engine.Call // the window being run
	next  int           // of calls
}

func newWorkspace() *workspace {
	return &workspace{input: make([]byte, 0, bufferSize)}
}

func newOutput() *[]byte { return new(make([]byte, 0, outputSize)) }

func (w *workspace) unparsed() []byte { return w.input[w.parsed:] }
func (w *workspace) extend(n int)     { w.input = w.input[:len(w.input)+n] }
func (w *workspace) idle() bool       { return w.next == len(w.calls) && w.parsed == len(w.input) }
func (w *workspace) dropInput()       { w.next, w.parsed = len(w.calls), len(w.input) }

// trust is how many times more than has arrived a request may declare, and get room for in one step.
const trust = 32

// room returns the free end of input, given the least size of the unfinished request.
// It grows with the bytes that have arrived, never with a length that was only declared.
func (w *workspace) room(reach int) []byte {
	if cap(w.input)-len(w.input) < minRoom {
		rest := w.unparsed()
		size := max(bufferSize, 2*len(rest), min(reach+bufferSize, trust*len(rest), keptBuffer))
		if viewed := w.next < len(w.calls); viewed || len(rest) > cap(w.input)/2 {
			w.input = make([]byte, 0, size)
		}
		w.input, w.parsed = append(w.input[:0], rest...), 0
	}
	return w.input[len(w.input):cap(w.input)]
}

// reset empties the workspace, and reports whether it is worth keeping.
func (w *workspace) reset() bool {
	w.input, w.parsed, w.args, w.calls, w.next = w.input[:0], 0, w.args[:0], w.calls[:0], 0
	return cap(w.input) <= keptBuffer && cap(w.args) <= keptArgs
}
