// Package simulation runs the real sessions and sync logic of an owner and three
// edges on one goroutine, with simulated clocks and links. A seed chooses the
// workload and the faults: go test ./test/simulation -seed 7 -seeds 1.
package simulation

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/edgehost"
	"github.com/brinkcache/brink/runtime/session"
	"github.com/brinkcache/brink/runtime/settings"
)

const (
	step         = 5 * time.Millisecond
	maxStaleness = time.Second
)

type world struct {
	t      *testing.T
	random *rand.Rand
	now    time.Duration // true time
	nodes  []*node       // the owner first
}

func (w *world) chance(every time.Duration) bool { return w.random.Int64N(int64(every/step)) == 0 }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

// A node is a machine. All but its clock, its cable and its disk is lost when it restarts.
type node struct {
	world  *world
	offset time.Duration
	rate   float64
	cable  *cable         // to its upstream
	disk   engine.Effects // an owner's snapshot and log

	engine  *engine.Engine
	janitor *engine.Janitor
	links   *edge.Node
	lines   []*line
	tickAt  time.Duration
}

// addNode adds a machine whose clock is up to five minutes wrong, and 1% fast or slow.
func (w *world) addNode(upstream *node) *node {
	n := &node{world: w, offset: w.upTo(10*time.Minute) - 5*time.Minute, rate: []float64{0.99, 1.01}[w.random.IntN(2)]}
	if upstream != nil {
		n.cable = &cable{edge: n, upstream: upstream}
	}
	n.start()
	w.nodes = append(w.nodes, n)
	w.t.Cleanup(func() { n.engine.Close() })
	return n
}

func (n *node) clock() time.Time {
	return time.Unix(1_800_000_000, 0).Add(n.offset + time.Duration(float64(n.world.now)*n.rate))
}

func (n *node) start() {
	s := settings.Default()
	if s.Databases, s.MaxStaleness = 1, maxStaleness; n.cable != nil {
		s.Upstream = []string{"ws://upstream"}
	}
	live, err := settings.NewLive(&s)
	if err != nil {
		n.world.t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	n.engine = engine.New(engine.Config{Clock: n.clock, Spaces: s.Databases, Families: family.All()})
	hub := session.NewHub(n.engine, live, log)
	host := edgehost.Register(n.engine, hub, admin.Register(admin.Node{Engine: n.engine, Hub: hub}))
	if n.links, err = host.Build(n.clock, log); err != nil {
		n.world.t.Fatal(err)
	}
	n.janitor = n.engine.NewJanitor()
	if n.cable == nil {
		n.load()
	}
}

func (n *node) load() {
	if err := n.engine.NewClient(nil).Load(n.disk.Each); err != nil {
		n.world.t.Fatal(err)
	}
	n.engine.Log().Subscribe(n)
}

// Committed implements engine.Consumer, as a store that syncs always.
func (n *node) Committed(batch engine.Batch) { n.disk = append(n.disk, batch.Effects...) }

// compact replaces the log with a snapshot.
func (n *node) compact() {
	copying := n.engine.NewCopy(engine.Selection{Spaces: []int{0}, End: engine.Slots})
	defer copying.Close()
	n.disk = nil
	for complete := false; !complete; {
		piece, done, err := copying.Next()
		if err != nil {
			n.world.t.Fatal(err)
		}
		n.disk, complete = append(n.disk, piece...), done
	}
}

// restart is a crash: nobody is told, and what is on the wire still arrives.
func (n *node) restart() {
	for _, l := range n.lines {
		l.dead = true
	}
	if n.lines = nil; n.cable != nil {
		n.cable.socket, n.cable.session = nil, nil
	}
	n.engine.Close()
	n.start()
}

func (n *node) advance() {
	if n.world.now >= n.tickAt {
		n.tickAt = n.world.now + n.links.Tick()
		n.janitor.Step()
	}
	if n.cable != nil {
		n.cable.advance()
	}
	n.links.Step()
	for _, l := range n.lines {
		l.advance()
	}
}
