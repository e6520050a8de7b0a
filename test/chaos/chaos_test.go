//go:build unix

// Package chaos_test runs a cluster of stores and an edge as real processes, under clients and faults, and checks what the clients have seen.
package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the faults, their victims and the commands")
	rounds = flag.Int("rounds", 1, "how often each kind of fault happens. From the second on, a fault may come before the last is over")
)

const (
	groups, replicas = 2, 2
	// faultLength outlasts a failover.
	faultLength = 2200 * time.Millisecond
	// recoveryLimit is only ever used up by a cluster that does not recover.
	recoveryLimit = time.Minute
)

// A world is a cluster and its clients.
type world struct {
	t *testing.T
	*network
	edge     *node
	operator *operate.Operator
	history  *history
	dice     *rand.Rand

	stopClients func()
	unanswered  atomic.Int32 // doors that have yet to acknowledge a push
}

func startWorld(t *testing.T) *world {
	logging.Disable()
	w := &world{t: t, network: newNetwork(), history: newHistory(), dice: rand.New(rand.NewPCG(*seed, 0))}
	w.operator = &operate.Operator{Client: mesh.NewClient("operator", func() string { return token }, nil)}
	t.Cleanup(func() {
		w.heal()
		w.operator.Client.Close()
		w.relays.Wait()
	})
	for i := range groups * (1 + replicas) {
		n := &node{t: t, name: fmt.Sprintf("node-%d:6379", i), dir: t.TempDir()}
		n.url = w.attach(t, n)
		n.settings = host.Settings{"cluster": "yes", "dir": n.dir, "advertise": n.url, "advertise-resp": n.name}
		n.start()
		w.operator.URLs = append(w.operator.URLs, n.url)
	}
	// The edge starts before there is a cluster.
	w.edge = &node{t: t, name: "edge", settings: host.Settings{"upstream": strings.Join(w.operator.URLs, ","), "max-staleness": staleness.String()}}
	w.edge.start()
	w.edge.url = "ws://" + w.edge.now().HTTPAddr
	if _, err := w.operator.Create(w.within(recoveryLimit), replicas); err != nil {
		t.Fatal(err)
	}
	var clients sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	w.stopClients = func() {
		stop()
		clients.Wait()
	}
	t.Cleanup(w.stopClients)
	for i := range writers + len(w.nodes) {
		clients.Go(func() {
			c := w.newClient(1 + i)
			defer c.close()
			if i < writers {
				c.work(ctx, i)
			} else {
				c.haunt(ctx, w.nodes[i-writers])
			}
		})
	}
	for i, visit := range w.visitors() {
		clients.Go(func() {
			c := w.newClient(1 + writers + len(w.nodes) + i)
			defer c.close()
			visit(c, ctx)
		})
	}
	return w
}

func (w *world) within(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), limit)
	w.t.Cleanup(cancel)
	return ctx
}

func (w *world) recover() *topology.Map {
	m, err := w.operator.AwaitHealth(w.within(recoveryLimit))
	if err != nil {
		w.t.Fatalf("the cluster did not recover: %v", err)
	}
	return m
}

// A scene is where a fault strikes.
type scene struct {
	m                      *topology.Map
	group, primary, others []*node // the primary is the first of its group
}

func (w *world) choose(m *topology.Map) scene { return w.sceneOf(m, w.dice.IntN(tags)) }

func (w *world) sceneOf(m *topology.Map, tag int) (s scene) {
	s.m = m
	for _, member := range m.NodesOf(m.Owner(engine.SlotOf([]byte(register(tag))))) {
		s.group = append(s.group, w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.url == member.URL })])
	}
	s.primary, s.others = s.group[:1], slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n == s.group[0] })
	return s
}

// A fault returns what ends it, besides the healing of the network.
type fault struct {
	name   string
	strike func(*world, scene) (end func())
}

func killing(victims ...*node) (end func()) {
	for _, n := range victims {
		n.kill()
	}
	return func() {
		for _, n := range victims {
			n.start()
		}
	}
}

func nothing() {}

var isolation = fault{"isolate the primary", func(w *world, s scene) func() {
	w.block(s.primary, s.others)
	w.block(s.others, s.primary)
	return nothing
}}

var faults = []fault{
	isolation,
	{"kill the primary", func(_ *world, s scene) func() { return killing(s.primary...) }},
	{"pause the primary", func(_ *world, s scene) func() { return s.group[0].now().Pause() }},
	{"block one direction", func(w *world, s scene) func() {
		sides := [][2][]*node{{s.primary, s.others}, {s.others, s.primary}, {s.primary, s.group[1:]}, {s.group[1:2], s.primary}}[w.dice.IntN(4)]
		w.block(sides[0], sides[1])
		return nothing
	}},
	{"split the cluster", func(w *world, _ scene) func() {
		all := append(slices.Clone(w.nodes), w.linkers)
		w.dice.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		few := 2 + w.dice.IntN(2)
		w.block(all[:few], all[few:])
		w.block(all[few:], all[:few])
		return nothing
	}},
	{"kill several of a group", func(w *world, s scene) func() { return killing(s.group[w.dice.IntN(2) : 2+w.dice.IntN(2)]...) }},
	{"lose the primary's disk", func(w *world, _ scene) func() {
		victim := w.choose(w.recover()).group[0] // Another must have a copy.
		restart := killing(victim)
		if err := os.RemoveAll(victim.dir); err != nil {
			w.t.Fatal(err)
		}
		return restart
	}},
}

// stir moves slots and hands groups over, until ctx is done. The faults make many of these fail.
func (w *world) stir(ctx context.Context, moves, handovers *atomic.Int64) {
	for dice := rand.New(rand.NewPCG(*seed, 1<<32)); ctx.Err() == nil; time.Sleep(time.Duration(dice.IntN(400)) * time.Millisecond) {
		step, cancel := context.WithTimeout(ctx, 2*faultLength)
		through := &operate.Operator{Client: w.operator.Client, URLs: []string{w.nodes[dice.IntN(len(w.nodes))].url}}
		if m, err := through.Propose(step, topology.Change{}); err == nil {
			slot := engine.SlotOf([]byte(register(dice.IntN(tags))))
			from := m.Owner(slot)
			to := m.Groups[slices.IndexFunc(m.Groups, func(g topology.Group) bool { return g.ID != from.ID })]
			if dice.IntN(4) == 0 {
				_, err = cluster.HandOver.Call(step, through.Client, mesh.Peer{URL: m.Node(from.Primary().ID).URL}, "")
				handovers.Add(engine.OneIf(err == nil))
			} else {
				_, err = through.Move(step, topology.Move{Slots: topology.Slots{First: slot, End: slot + 1}, From: from.ID, To: to.ID})
				moves.Add(engine.OneIf(err == nil))
			}
		}
		cancel()
	}
}

func (w *world) suffer(f fault, m *topology.Map, length time.Duration) {
	s := w.choose(m)
	w.t.Logf("%s %s, at %s", time.Now().Format("15:04:05.000"), f.name, s.group[0].name)
	end := f.strike(w, s)
	time.Sleep(length)
	end()
	w.heal()
}

// verdict stops the clients, reads all that they have written, and checks the history.
func (w *world) verdict() error {
	w.recover()
	w.stopClients()
	c := w.newClient(0)
	defer c.close()
	read := func(tag int, words ...any) (reply *redis.Cmd) {
		for ctx, how := w.within(recoveryLimit), refused; how != acknowledged; reply, how = c.route(tag, words...) {
			if ctx.Err() != nil {
				w.t.Fatalf("%v: %v", words, reply.Err())
			}
		}
		return reply
	}
	for tag := range tags {
		called := w.history.clock()
		c.noteRead(tag, called, read(tag, "GET", register(tag)), acknowledged)
		elements, _ := read(tag, "LRANGE", list(tag), 0, -1).StringSlice()
		if err := w.history.checkList(list(tag), elements); err != nil {
			return err
		}
	}
	checked, err := w.history.checkRegisters()
	w.t.Logf("%d operations on registers are linearizable, and %d writes had an unknown outcome", checked, len(w.history.uncertain))
	return err
}

func TestStoreIsLinearizableAndLosesNoAcknowledgedWrite(t *testing.T) {
	w := startWorld(t)
	var (
		stirring         sync.WaitGroup
		moves, handovers atomic.Int64
	)
	ctx, calm := context.WithCancel(t.Context())
	defer stirring.Wait()
	defer calm()
	stirring.Go(func() { w.stir(ctx, &moves, &handovers) })
	m := w.recover()
	for round := range *rounds {
		for _, i := range w.dice.Perm(len(faults)) {
			if round > 0 && w.dice.IntN(2) == 0 {
				w.suffer(faults[i], m, time.Duration(w.dice.Int64N(int64(faultLength))))
			} else {
				w.suffer(faults[i], m, faultLength)
				m = w.recover()
			}
		}
	}
	// On a slow machine, the faults may have left no time for these.
	for patient := w.within(recoveryLimit); moves.Load() == 0 || w.unanswered.Load() > 0; time.Sleep(pace) {
		if patient.Err() != nil {
			t.Fatal("the run proves nothing: no slot has moved, or some clients were never answered")
		}
	}
	calm()
	stirring.Wait()
	t.Logf("%d moves and %d handovers succeeded", moves.Load(), handovers.Load())
	w.strandEdge()
	if err := w.verdict(); err != nil {
		t.Fatal(err)
	}
	if len(w.history.accesses[register(0)]) < 2 {
		t.Error("the run proves nothing: a register was never used")
	}
}
