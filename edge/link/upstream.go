package link

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
)

// idleLimit is how long a link stays open after it was last of use.
const idleLimit = 10 * time.Second

// UpstreamConfig says how to build an Upstream.
type UpstreamConfig struct {
	Engine *engine.Engine
	// Seeds are an edge's alternatives for its first link. Without any, the node is a
	// member of a cluster: it holds no copies, and opens a link only when it has a use for it.
	Seeds []string
	// OwnURL is the first that a member tries for a link to itself.
	OwnURL string
	// MaxStaleness is the node's own bound. A smaller one upstream applies instead.
	MaxStaleness time.Duration
	// ServeStale lets reads outlive the lease while the upstream is silent.
	ServeStale bool
	// Downlinks are this node's own edges.
	Downlinks *Downlinks
	Clock     func() time.Time
	// OnLapse is called when the lease for some slots runs out, and again when their reads begin to fail.
	OnLapse func(covers func(engine.Slot) bool, err error)
	// OnReset is called when a link could not resume, unless that is because one node of a cluster has restarted.
	OnReset func()
}

// An Upstream is a node's links to the owners of its keys, and the requests that
// await them. It is safe for concurrent use. Callbacks run under none of its locks.
type Upstream struct {
	config     UpstreamConfig
	seed       *Uplink // leads to the whole of a standalone upstream, and else only to the first chart
	table      atomic.Pointer[Table]
	home       atomic.Pointer[Uplink] // answers for Anywhere
	generation atomic.Int64
	users      userSource

	charting sync.Mutex // taken before mu, to change the table
	version  uint64
	self     string

	mu        sync.Mutex // also guards the links and the lanes
	links     []*Uplink
	dial      Dial
	lanes     map[int64]*Lane
	lastLane  int64
	loose     *Lane              // of the requests that are no commands
	troubled  map[*Lane]struct{} // have requests that are not where they belong
	stirred   bool               // and some of those may now be sent
	spreads   map[*spread]struct{}
	orphans   map[*Asked]*lease // Live requests that were taken back, until their next answer
	chartedAt time.Time
	tickedAt  time.Time
	figures   Figures
	due       []func() // for unlock to call
}

// A Dial keeps a link connected to one of some URLs, until stop. Neither may wait.
type Dial func(l *Uplink, urls []string) (stop func())

// NewUpstream returns an upstream whose links are down, for partial spaces that are empty.
func NewUpstream(config UpstreamConfig) *Upstream {
	u := &Upstream{
		config: config, lanes: map[int64]*Lane{}, troubled: map[*Lane]struct{}{}, spreads: map[*spread]struct{}{},
		orphans: map[*Asked]*lease{}, tickedAt: config.Clock(),
	}
	u.loose = u.NewLane(false)
	u.seed = u.newLink(config.Seeds)
	u.table.Store(u.newTable(nil))
	u.home.Store(u.seed)
	if u.users.from = u.seed; u.member() {
		return u
	}
	u.seed.use(u.tickedAt)
	config.Downlinks.upstream = u
	for i := range config.Engine.Spaces() {
		config.Engine.Space(i).OnEvict(func(key []byte) { u.forget(Name{i, string(key)}) })
	}
	return u
}

func (u *Upstream) member() bool { return len(u.config.Seeds) == 0 }

// Primary reports whether this node is itself a primary of the cluster.
func (u *Upstream) Primary() bool { return u.config.Downlinks.Vouches() }

// Seed returns an edge's first link.
func (u *Upstream) Seed() *Uplink { return u.seed }

// Connect has dial open the links, now and as they are needed. With nil, no more are opened.
func (u *Upstream) Connect(dial Dial) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.dial = dial
	for _, l := range u.links {
		l.connect()
	}
}

// Table returns where the slots are now.
func (u *Upstream) Table() *Table { return u.table.Load() }

// Generation changes whenever a slot may have changed hands.
func (u *Upstream) Generation() int64 { return u.generation.Load() }

// Home returns the link to the owner that answers for Anywhere.
func (u *Upstream) Home() *Uplink { return u.home.Load() }

// unlock releases the lock, and then makes the calls that have become due under it.
func (u *Upstream) unlock() {
	due := u.due
	u.due = nil
	u.mu.Unlock()
	runAll(due)
}

func (u *Upstream) linkTo(url string) *Uplink {
	if i := slices.IndexFunc(u.links, func(l *Uplink) bool { return l != u.seed && l.urls[0] == url }); i >= 0 {
		return u.links[i]
	}
	return u.newLink([]string{url})
}

// chooseHome stays with an owner until that lags, and then takes one that does not, or at least has a lease.
// Edges choose at random, to share the load.
func (u *Upstream) chooseHome(now time.Time) (changed bool) {
	owners, home := u.Table().owners, u.Home()
	stays := slices.Contains(owners, home)
	if stays && (!home.lease.Load().at(now).lags() || !home.open) {
		return false
	}
	first, lost := rand.IntN(len(owners)), !stays || !home.fresh(now)
	for i := range owners {
		l := owners[(first+i)%len(owners)]
		if v := l.lease.Load().at(now); !v.lags() || lost && v.fresh() {
			u.home.Store(l)
			return true
		}
	}
	if !stays || u.member() && home.silent {
		u.home.Store(owners[first])
	}
	return u.Home() != home
}

// Tick renews the leases, and gives up or sends again the requests that have
// waited long enough. It returns how soon it should be called again.
func (u *Upstream) Tick(now time.Time) (interval time.Duration) {
	defer u.followUsers()
	u.mu.Lock()
	defer u.unlock()
	// While the node itself stood still it could not hear, so that is no silence of the upstream's.
	stall := now.Sub(u.tickedAt) - TickInterval
	u.tickedAt, interval = now, TickInterval
	ailing := false
	for _, l := range u.links {
		if !l.open {
			continue
		}
		if stall > TickInterval {
			l.heardAt, l.downAt = earlier(l.heardAt.Add(stall), now), earlier(l.downAt.Add(stall), now)
		}
		interval = min(interval, l.tick(now))
		ailing = ailing || l.silent || l.expired
	}
	u.failOrphans(now)
	u.review(now, u.chooseHome(now) || ailing)
	return interval
}

// review opens and closes links, and attends to the troubled lanes or to all.
func (u *Upstream) review(now time.Time, all bool) {
	t := u.Table()
	if t.unsettled {
		return
	}
	if all {
		for _, lane := range u.lanes {
			u.troubled[lane] = struct{}{}
		}
	}
	u.dispatch(now, true)
	adrift := !slices.ContainsFunc(t.nodes, func(l *Uplink) bool { return l.down == nil })
	u.links = slices.DeleteFunc(u.links, func(l *Uplink) bool {
		charted := l == u.seed || slices.Contains(t.links, l) || slices.Contains(t.nodes, l)
		switch {
		case len(l.sent) > 0 || !u.member() && charted && l.guides(t, adrift, now):
			l.use(now)
		case !charted || l == u.seed || now.Sub(l.usedAt) > idleLimit:
			l.shut()
		}
		return !charted && !l.open
	})
}

// guides reports whether an edge needs a link that has no requests: to an owner, or to hear who has replaced one.
func (l *Uplink) guides(t *Table, adrift bool, now time.Time) bool {
	switch {
	case slices.Contains(t.owners, l):
		return true
	case l == l.up.seed:
		return adrift && now.Sub(l.up.chartedAt) > heartbeat
	}
	p := l.primary
	return p.open && (now.Sub(p.heardAt) > heartbeat || p.ready && !p.vouches)
}

// Figures describe a node's links to its upstream.
type Figures struct {
	// Owners counts those that have slots, and Linked those of them whose links are up.
	Owners, Linked             int
	Requests, Fills, Drops     int64
	Evictions, Resumes, Resets int64
	// Repeats counts the requests that had to be sent again.
	Repeats int64
	// RoundTrip is the longest of the latest renewals'.
	RoundTrip time.Duration
	// Age is how far the copies can be behind their owners. At Bound they are no longer served.
	Age, Bound time.Duration
}

// Figures returns the links' state and totals.
func (u *Upstream) Figures(now time.Time) Figures {
	u.mu.Lock()
	defer u.mu.Unlock()
	f, t := u.figures, u.Table()
	v := t.view(now)
	f.Owners, f.Age, f.Bound = len(t.owners), v.age, v.bound
	for _, l := range t.owners {
		f.Linked += int(engine.OneIf(l.down == nil && l.ready))
		f.RoundTrip = max(f.RoundTrip, l.roundTrip)
	}
	return f
}

// mark is what a middle edge passes on. With several owners it has none to give, and adds each to the tickets itself.
func (u *Upstream) mark() engine.Mark {
	u.mu.Lock()
	defer u.mu.Unlock()
	if owners := u.Table().owners; len(owners) == 1 {
		return owners[0].mark
	}
	return engine.Mark{}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
