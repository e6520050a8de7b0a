//go:build unix

package linked

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/peer"
	"github.com/brinkcache/brink/test/proxy"
)

// linkDelay is added to each direction of a link between processes.
const linkDelay = 5 * time.Millisecond

// A process is a node that can be killed and stopped.
type process struct {
	*node
	running  *peer.Process
	settings []string
	below    []*proxy.Proxy // its edges' links
}

func launch(t *testing.T, settings ...string) *process {
	t.Helper()
	p := &process{node: &node{t: t}, settings: append([]string{"token " + token, "maxmemory 256mb", patient}, settings...)}
	p.start()
	return p
}

func launchStore(t *testing.T, settings ...string) *process {
	t.Parallel()
	return launch(t, append(settings, "dir "+t.TempDir())...)
}

// start runs the process on new ports, and points its edges' links there.
func (p *process) start() {
	p.t.Helper()
	named := host.Settings{}
	for _, line := range p.settings {
		name, value, _ := strings.Cut(line, " ")
		named[name] = value
	}
	p.running = must(peer.Launch(p.t, named))(p.t)
	p.addr, p.httpAddr, p.url = p.running.Addr, p.running.HTTPAddr, "ws://"+p.running.HTTPAddr+"/ws"
	p.t.Cleanup(p.kill)
	for _, link := range p.below {
		link.Retarget(p.httpAddr)
		link.Mend()
	}
}

// kill is kill -9. Its edges' links then lead nowhere, because another program may take its port.
func (p *process) kill() {
	for _, link := range p.below {
		link.Retarget("")
	}
	p.running.Kill()
}

func (p *process) restart() {
	p.kill()
	p.start()
}

func (p *process) launchEdge(settings ...string) *process {
	p.t.Helper()
	link := must(proxy.Start(p.httpAddr, linkDelay))(p.t)
	p.t.Cleanup(link.Close)
	p.below = append(p.below, link)
	edge := launch(p.t, append(settings, "upstream ws://"+link.Addr())...)
	edge.link = link
	edge.awaitLink()
	return edge
}

// hold reads a key until the edge has a copy.
func (p *process) hold(key, want string) *client {
	c := p.connect()
	eventually(p.t, "the edge holds "+key, func() bool { return c.do("get "+key) == want && p.figure("copies_fetched") > 0 })
	return c
}

func TestStoppedEdgeWakesWithoutItsLease(t *testing.T) {
	t.Parallel()
	owner := launch(t, brief)
	edge := owner.launchEdge()
	writer := owner.connect("set login valid")
	reader := edge.hold("login", `"valid"`)

	resume := edge.running.Pause()
	edge.link.BlackHole()
	writer.do("del login")
	writer.expect("waitedges 0", "+OK")
	reader.send("get login")
	resume()
	reader.expectNext("-STALE...")
	edge.link.Mend()
	reader.await("get login", "nil$")
}

func TestEdgesOfAStoppedOwnerFailAndRecover(t *testing.T) {
	t.Parallel()
	owner := launch(t, brief)
	far := owner.launchEdge().launchEdge()
	owner.connect("set k v")
	reader := far.hold("k", `"v"`)
	resume := owner.running.Pause()
	reader.await("get k", "-STALE...")
	resume()
	reader.await("get k", `"v"`)
}

func TestKilledStoreWaitsForTheLeasesOfItsLastRun(t *testing.T) {
	owner := launchStore(t)
	edge := owner.launchEdge()
	owner.connect("set login valid")
	reader := edge.hold("login", `"valid"`)
	edge.link.BlackHole()
	owner.below, owner.settings = nil, append(owner.settings, "max-staleness 10ms")
	for range 2 {
		owner.restart()
		owner.connect("del login").expect("waitedges 300", "-ERR WAITEDGES timed out...")
	}
	reader.expect("get login", `"valid"`)
}

func TestWritesCountOnceAcrossKills(t *testing.T) {
	owner := launchStore(t)
	middle := owner.launchEdge()
	far := middle.launchEdge()
	var (
		running  sync.WaitGroup
		done     atomic.Bool
		answered atomic.Int64
	)
	defer running.Wait()
	defer done.Store(true)
	for i := range 4 {
		c := far.connect()
		running.Go(func() {
			for last, unknown := 0, 0; !done.Load(); {
				c.send(fmt.Sprint("incr n", i))
				switch v := c.value(); {
				case strings.HasPrefix(v.Text, "UNKNOWN"):
					unknown++
				case strings.HasPrefix(v.Text, "TRYAGAIN"):
					time.Sleep(linkDelay)
				default:
					count, _ := strconv.Atoi(v.Text)
					if count <= last || count > last+1+unknown {
						t.Errorf("INCR replied %s after %d, with %d unknown between", v, last, unknown)
					}
					last, unknown = count, 0
					answered.Add(1)
				}
			}
		})
	}
	for _, fault := range []func(){owner.restart, middle.restart, middle.link.Mend, owner.restart, func() {}} {
		before := answered.Load()
		eventually(t, "writes go on", func() bool { return answered.Load() > before+20 })
		fault()
	}
}

func TestFollowerMissesNothingAcrossKills(t *testing.T) {
	owner := launchStore(t)
	middle := owner.launchEdge()
	far := middle.launchEdge()
	follower := far.open("brink.v1")
	follower.send(`['follow',1,'s',0]`)
	follower.expect(`['ok',1,null]`)
	const batch = 50
	faults := []func(){owner.restart, middle.restart, func() { middle.running.Pause()() }, owner.restart}
	for i, fault := range faults {
		owner.connect().expectEach(1+i*batch, batch, "xadd s 1-%d f v", `"1-...`)
		fault()
		follower.expect(fmt.Sprint(`['entry',1,'1-`, 1+i*batch, `',...`))
		for n := 2; n <= batch; n++ {
			follower.expect(fmt.Sprint(`['entry',1,'1-`, n+i*batch, `',...`))
		}
	}
	far.awaitLink()
	follower.expectQuiet()
}

func TestQuotaHoldsAcrossKills(t *testing.T) {
	owner := launchStore(t)
	edges := []*process{owner.launchEdge(), owner.launchEdge()}
	const limit = 20_000
	admitted, pipeline := 0, slices.Repeat([]string{fmt.Sprint("quota k ", limit, " 3600000")}, 200)
	spendUntil := func(enough func(refused int) bool) {
		clients := []*client{edges[0].connect(), edges[1].connect()}
		eventually(t, "the quota is spent", func() bool {
			refused := 0
			for _, c := range clients {
				c.send(pipeline...)
				for range pipeline {
					switch reply := c.read(); {
					case strings.HasPrefix(reply, "[1 "):
						admitted++
					case strings.HasPrefix(reply, "[0 "):
						refused++
					}
				}
			}
			return enough(refused)
		})
	}
	for i, fault := range []func(){edges[0].restart, owner.restart, edges[1].restart} {
		spendUntil(func(refused int) bool { return admitted > (i+1)*limit/10 || refused > 0 })
		fault()
	}
	spendUntil(func(refused int) bool { return refused == 2*len(pipeline) })
	if admitted > limit || admitted < limit/10 {
		t.Errorf("%d were admitted, with a limit of %d", admitted, limit)
	}
}

func TestKillVoidsTheRightToFill(t *testing.T) {
	owner := launchStore(t)
	edge := owner.launchEdge()
	loader := edge.connect()
	stale := loader.claim("page")
	owner.restart()
	edge.awaitLink()
	fresh := owner.connect().claim("page")
	loader.expect("fill page "+stale+" stale", "0")
	loader.expect("fill page "+fresh+" fresh", "1")
}
