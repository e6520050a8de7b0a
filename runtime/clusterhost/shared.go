package clusterhost

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

// versionKey, in Raft's shared state, has a name that is new with each change. Each user and library is there under its keyOf.
const versionKey = "version"

// arrivalLimit is how long a node that has just started keeps its slots waiting for its users and functions.
const arrivalLimit = 500 * time.Millisecond

// catchUp returns once a node has the users and functions of an index of Raft's log.
const catchUp mesh.Method[uint64, struct{}] = "catch-up"

func keyOf(e engine.Entry) string { return fmt.Sprintf("%s %d %q", e.Shelf, e.Space, e.Name) }

func entryOf(key string) (e engine.Entry, ok bool) {
	_, err := fmt.Sscanf(key, "%s %d %q", &e.Shelf, &e.Space, &e.Name)
	return e, err == nil
}

// A sharer keeps a cluster node's users and functions the same as Raft's. Each
// node makes the changes itself, so replication does not carry them.
type sharer struct {
	*Host
	stop    context.CancelFunc
	running sync.WaitGroup
	// turn is held by the command whose change the node is proposing.
	turn chan struct{}

	mu    sync.Mutex
	stand *standing
}

// A standing is how far a sharer has got. It is never changed in place.
type standing struct {
	// index is zero until the node has caught up since its start.
	index   uint64
	shared  map[string][]byte
	failure error
	passed  chan struct{} // closed once there is a later one
}

func newSharer(h *Host) *sharer {
	s := &sharer{Host: h, stop: func() {}, turn: make(chan struct{}, 1), stand: &standing{passed: make(chan struct{})}}
	catchUp.Serve(h.server, func(ctx context.Context, index uint64) (struct{}, error) {
		reached, err := s.reach(ctx, index)
		return struct{}{}, errors.Join(err, reached.failure)
	})
	return s
}

func (s *sharer) start() {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() { s.follow(ctx) })
}

func (s *sharer) close() {
	s.stop()
	s.running.Wait()
}

func (s *sharer) standing() *standing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stand
}

// reach waits until the node has applied an index.
func (s *sharer) reach(ctx context.Context, index uint64) (*standing, error) {
	for {
		at := s.standing()
		if at.index >= index {
			return at, nil
		}
		select {
		case <-at.passed:
		case <-ctx.Done():
			return at, errors.New("the node is still catching up with its cluster")
		}
	}
}

func (*sharer) Mapped(*topology.Map)   {}
func (*sharer) Leaving(topology.Slots) {}

// Arriving keeps a cache that has restarted from answering that a function does not exist.
func (s *sharer) Arriving(topology.Slots) {
	ctx, cancel := context.WithTimeout(context.Background(), arrivalLimit)
	defer cancel()
	_, _ = s.reach(ctx, 1)
}

func (s *sharer) follow(ctx context.Context) {
	floor := s.barrier(ctx)
	for ctx.Err() == nil {
		shared, index, changed := s.cluster.Shared()
		if was := s.standing(); index >= floor && index > was.index {
			next := &standing{index, shared, was.failure, make(chan struct{})}
			if was.index == 0 || string(shared[versionKey]) != string(was.shared[versionKey]) {
				next.failure = s.apply(shared)
			}
			s.mu.Lock()
			s.stand = next
			s.mu.Unlock()
			close(was.passed)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// barrier returns an index of Raft's log from after the node's start. Raft replays
// the earlier ones, whose states may be older than what the node has on its disk.
func (s *sharer) barrier(ctx context.Context) uint64 {
	for ctx.Err() == nil {
		_, _, changed := s.cluster.Shared()
		if outcome, _ := s.cluster.Propose(ctx, topology.Change{}); outcome.Index > 0 {
			return outcome.Index
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return 0
}

// apply changes only the entries that differ, so that the others are never missing.
func (s *sharer) apply(shared map[string][]byte) (failure error) {
	have, client := map[engine.Entry]string{}, s.replicas.Private()
	defer client.Close()
	for _, shelf := range s.Shelves {
		shelf.Texts(have)
	}
	put := func(entry engine.Entry, text string) error {
		var effects engine.Effects
		for _, shelf := range s.Shelves {
			effects = shelf.AppendText(effects, entry, text)
		}
		return client.Replay(effects)
	}
	for entry := range have {
		if shared[keyOf(entry)] == nil {
			failure = errors.Join(failure, put(entry, ""))
		}
	}
	var clashing []engine.Entry // libraries that have taken over a function of one that is yet to be replaced
	for key, text := range shared {
		if entry, ok := entryOf(key); ok && have[entry] != string(text) && put(entry, string(text)) != nil {
			clashing = append(clashing, entry)
		}
	}
	for _, entry := range clashing {
		_ = put(entry, "") // The node may not have had it.
	}
	for _, entry := range clashing {
		if err := put(entry, string(shared[keyOf(entry)])); err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s %q: %w", entry.Shelf, entry.Name, err))
		}
	}
	if failure != nil {
		s.Log.Error("cannot take over all of the cluster's users and functions", "cause", failure)
	}
	return failure
}
