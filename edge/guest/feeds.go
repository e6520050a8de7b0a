package guest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/engine"
)

// feeds are what a guest follows and watches, by the IDs of its requests. One
// goroutine at a time starts and stops them, but one can end by itself at any time.
type feeds struct {
	mu    sync.Mutex
	stops map[int64]*func()
}

func (f *feeds) start(id int64, limit int, start func(onEnd func()) (stop func())) error {
	stop := new(func())
	f.mu.Lock()
	inUse, full := f.stops[id] != nil, len(f.stops) >= limit
	if !inUse && !full {
		if f.stops == nil {
			f.stops = map[int64]*func(){}
		}
		f.stops[id] = stop
	}
	f.mu.Unlock()
	switch {
	case inUse:
		return fmt.Errorf("the ID %d is in use: cancel it first", id)
	case full:
		return fmt.Errorf("a socket may follow and watch at most %d things at once", limit)
	}
	*stop = start(func() { f.remove(id) })
	return nil
}

func (f *feeds) remove(id int64) *func() {
	f.mu.Lock()
	defer f.mu.Unlock()
	stop := f.stops[id]
	delete(f.stops, id)
	return stop
}

func (f *feeds) stop(id int64) (found bool) {
	stop := f.remove(id)
	if stop != nil {
		(*stop)()
	}
	return stop != nil
}

func (f *feeds) stopAll() {
	f.mu.Lock()
	stops := f.stops
	f.stops = nil
	f.mu.Unlock()
	for _, stop := range stops {
		(*stop)()
	}
}

// watchable resolves a command, if it can be watched in a space now.
func (n *Node) watchable(space int, args [][]byte) (engine.Call, error) {
	spec, err := n.Engine.Commands().Resolve(args)
	call := engine.Call{Spec: spec, Args: args}
	switch {
	case err != nil:
	case !feed.Watchable(call):
		err = errors.New("only a command that reads the keys it names, and never waits, can be watched")
	case n.Clustered || n.Engine.Space(space).Partial():
		err = n.watchableUpstream(call)
	}
	return call, err
}

func (n *Node) watchableUpstream(call engine.Call) error {
	t, slot := n.Upstream.Table(), feed.SlotOf(call)
	for _, at := range call.Spec.KeyPositions(nil, call.Args) {
		if t.Cluster() && engine.SlotOf(call.Args[at]) != slot {
			return engine.ErrCrossSlot
		}
	}
	if owner := t.Owner(slot); owner != nil && !n.Clustered {
		return owner.Lapsed()
	}
	return nil
}
