package link

import (
	"errors"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// Anywhere stands for the slot of a request that any owner can answer.
const Anywhere engine.Slot = engine.Slots

// A Table says which link leads to each slot. It is never changed in place.
type Table struct {
	// Chart is nil until an upstream has been reached.
	Chart *Chart

	links  []*Uplink             // nil, then the primary's of each group
	place  *[engine.Slots]uint16 // in links; nil if there is one owner
	owners []*Uplink             // those that have slots
	nodes  []*Uplink             // replicas too, but not this node itself
	// unsettled says that some slots have no link, while the copies from their last owner are dropped.
	unsettled bool
}

// Cluster reports whether the upstream is known to be a cluster.
func (t *Table) Cluster() bool { return t.Chart != nil && t.Chart.Cluster != "" }

// Standalone reports whether it is known to be none.
func (t *Table) Standalone() bool { return t.Chart != nil && t.Chart.Cluster == "" }

// Owner returns the link to a slot's owner, or nil for a moment when that changes.
func (t *Table) Owner(slot engine.Slot) *Uplink {
	if t.place == nil {
		return t.links[1]
	}
	return t.links[t.place[slot]]
}

// slotsOf returns the slots that a link leads to.
func (t *Table) slotsOf(l *Uplink) []topology.Slots {
	switch i := slices.Index(t.links, l); {
	case i < 0:
		return nil
	case t.Cluster():
		return t.Chart.Groups[i-1].Slots
	}
	return []topology.Slots{{End: engine.Slots}}
}

// view is the stalest of the owners' views, with the latest of their times.
func (t *Table) view(now time.Time) view {
	worst := t.owners[0].lease.Load().at(now)
	worst.lagging, worst.lead = nil, 0
	for _, l := range t.owners[1:] {
		v := l.lease.Load().at(now)
		worst = view{bound: min(worst.bound, v.bound), age: max(worst.age, v.age), time: later(worst.time, v.time)}
	}
	if t.unsettled {
		worst.age = max(worst.age, worst.bound)
	}
	return worst
}

// Lease is Uplink.Lease for all slots together.
func (t *Table) Lease(now time.Time) (ownerTime time.Time, valid bool) {
	v := t.view(now)
	return v.time, v.fresh()
}

func (u *Upstream) newTable(chart *Chart) *Table {
	t := &Table{Chart: chart, links: []*Uplink{nil}}
	if !t.Cluster() {
		t.links = append(t.links, u.seed)
		t.owners, t.nodes = t.links[1:], t.links[1:]
		return t
	}
	t.place = new([engine.Slots]uint16)
	for i, g := range chart.Groups {
		primary := u.linkTo(g.URLs[0])
		if t.links = append(t.links, primary); len(g.Slots) > 0 {
			t.owners = append(t.owners, primary)
		}
		for _, slots := range g.Slots {
			for slot := slots.First; slot < slots.End; slot++ {
				t.place[slot] = uint16(i + 1)
			}
		}
		for _, url := range g.URLs {
			l := u.linkTo(url)
			if l.primary, l.own = primary, url == u.self; !l.own {
				t.nodes = append(t.nodes, l)
			}
		}
	}
	return t
}

// towards returns the table between two others, and the slots that it leaves without a link.
func (t *Table) towards(next *Table) (between *Table, changed []topology.Slots) {
	between = new(*t)
	between.place, between.unsettled = new([engine.Slots]uint16), true
	for slot := range engine.Slot(engine.Slots) {
		switch last := len(changed) - 1; {
		case t.Owner(slot) != next.Owner(slot) && last >= 0 && changed[last].End == slot:
			changed[last].End++
		case t.Owner(slot) != next.Owner(slot):
			changed = append(changed, topology.Slots{First: slot, End: slot + 1})
		case t.place == nil:
			between.place[slot] = 1
		default:
			between.place[slot] = t.place[slot]
		}
	}
	return between, changed
}

var errOtherCluster = errors.New("the node at this address is no longer in the cluster")

// hearChart takes the chart that a link has brought. Only the seed can lead to another cluster.
func (u *Upstream) hearChart(from *Uplink, chart *Chart, now time.Time) error {
	u.charting.Lock()
	defer u.charting.Unlock()
	switch known := u.Table().Chart; {
	case known != nil && known.Cluster == chart.Cluster:
		if chart.Version <= u.version {
			return nil
		}
	case from != u.seed:
		return errOtherCluster
	}
	u.adopt(chart, now)
	return nil
}

// Follow gives a member of a cluster its own map, in which it has this URL.
func (u *Upstream) Follow(chart *Chart, self string, now time.Time) {
	u.charting.Lock()
	defer u.charting.Unlock()
	if u.self = self; chart.Version > u.version {
		u.adopt(chart, now)
	}
}

// adopt routes by a new chart. A slot is used at its new owner only once no
// copy from the last is left, because no lease would cover those.
func (u *Upstream) adopt(chart *Chart, now time.Time) {
	last := u.Table()
	u.mu.Lock()
	for _, l := range u.links { // A node that has come back changes the map.
		l.retry(now)
	}
	if u.version = chart.Version; chart.routesAs(last.Chart) {
		u.mu.Unlock()
		return
	}
	next := u.newTable(chart)
	between, changed := last.towards(next)
	if changed != nil {
		u.table.Store(between)
	}
	u.mu.Unlock()
	u.dropCopies(changed)

	u.mu.Lock()
	defer u.unlock()
	u.table.Store(next)
	u.generation.Add(1)
	u.chartedAt = now
	u.chooseHome(now)
	u.spreadAll()
	for _, l := range u.links {
		l.endFetches(func(name Name) bool { return next.Owner(name.Slot()) != l })
		if l.down == nil && next.Cluster() { // A new primary has a lease to give, and a new owner a later mark.
			l.renew(now)
		}
	}
	u.review(now, true)
}
