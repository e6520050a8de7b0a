// Package feed pushes stream entries and the results of read commands to
// clients. A [Hub] does the work for a stream or a command once, however many
// want it, and takes its data from a [Source]: the node's own engine, or its
// upstream. Like package link, it has no socket, goroutine or clock.
package feed

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

// A Source reads the streams, and runs the commands, of some spaces. It
// delivers on one goroutine of its own, in the order in which it read. What it
// delivers must not be changed.
type Source interface {
	// Read delivers the page that a follower at the cursor needs next.
	Read(name link.Name, from Cursor, deliver func(*Page)) (cancel func())
	// Tail delivers a page that says where the stream ends, then its new entries.
	Tail(name link.Name, deliver func(*Page)) (cancel func())
	// Watch delivers a command's result, now and after its keys change.
	Watch(space int, call engine.Call, deliver func(*Result)) (cancel func())
}

// A Result is what a watched command replied, or the error that ends the watch.
type Result struct {
	Reply engine.Tape
	Err   error
	// Needs must be released before anyone is told.
	Needs engine.Position
}

// A Hub shares streams and results among those who follow and watch them. It
// is safe for concurrent use.
type Hub struct {
	sourceOf    func(space int) Source
	subscribers sync.Map // of *subscriber

	mu       sync.Mutex
	topics   map[link.Name]*topic
	queries  map[string]*query
	mirrors  map[link.Name]*mirror
	turnedAt time.Time

	// Text that would otherwise be made anew for each follower.
	idText   [stream.MaxIDLength]byte
	epoch    uint64
	position string // of epoch
}

// NewHub returns a hub that asks sourceOf where each space's data is.
func NewHub(sourceOf func(space int) Source) *Hub {
	return &Hub{sourceOf: sourceOf, topics: map[link.Name]*topic{}, queries: map[string]*query{}, mirrors: map[link.Name]*mirror{}}
}

// Figures returns how many distinct streams are followed, and commands watched.
func (h *Hub) Figures() (streams, queries int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.topics), len(h.queries)
}

// ParsePosition reads the position that an entry's frame ends with.
func ParsePosition(text []byte) (epoch uint64, err error) {
	if epoch, err = strconv.ParseUint(string(text), positionBase, 64); err != nil {
		return 0, errors.New("the position is not one that this node gave out")
	}
	return epoch, nil
}

// A position is text, because JavaScript's numbers would round it.
const positionBase = 36

func position(epoch uint64) string { return strconv.FormatUint(epoch, positionBase) }
