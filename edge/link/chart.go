package link

import (
	"errors"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A Chart is what routing needs of a cluster's map. It is never changed in place.
// The zero Chart is that of an upstream which answers for every slot itself.
type Chart struct {
	Cluster string
	Version uint64
	Groups  []Group
}

// A Group is a primary and its replicas.
type Group struct {
	// URLs have the primary's first.
	URLs []string
	// Term changes whenever a primary takes over.
	Term  uint64
	Slots []topology.Slots
}

// ChartOf returns the chart of a map.
func ChartOf(m *topology.Map) *Chart {
	c := &Chart{Cluster: m.Cluster, Version: m.Version}
	for i := range m.Groups {
		g := Group{Term: m.Groups[i].Term, Slots: m.SlotsOf(m.Groups[i].ID)}
		for _, n := range m.NodesOf(&m.Groups[i]) {
			g.URLs = append(g.URLs, n.URL)
		}
		c.Groups = append(c.Groups, g)
	}
	return c
}

// routesAs reports whether two charts differ at most in their versions.
func (c *Chart) routesAs(other *Chart) bool {
	return other != nil && c.Cluster == other.Cluster && slices.EqualFunc(c.Groups, other.Groups, func(a, b Group) bool {
		return a.Term == b.Term && slices.Equal(a.URLs, b.URLs) && slices.Equal(a.Slots, b.Slots)
	})
}

func (c *Chart) write(out engine.Reply) {
	out.BulkString(c.Cluster)
	out.Array(3 * len(c.Groups))
	for _, g := range c.Groups {
		out.Array(len(g.URLs))
		for _, url := range g.URLs {
			out.BulkString(url)
		}
		out.Int(int64(g.Term))
		writeSlots(out, g.Slots)
	}
}

var errBadSlots = errors.New("slots that do not exist")

func readChart(f *frame.Frame) (c *Chart, err error) {
	c = &Chart{Version: uint64(f.Int()), Cluster: string(f.Text())}
	covered := 0
	for range f.Array() / 3 {
		var g Group
		for _, url := range f.Command(nil) {
			g.URLs = append(g.URLs, string(url))
		}
		g.Term = uint64(f.Int())
		if g.Slots, err = readSlots(f); err != nil {
			return nil, err
		}
		for _, slots := range g.Slots {
			covered += slots.Len()
		}
		c.Groups = append(c.Groups, g)
	}
	if c.Cluster != "" && covered != engine.Slots {
		return nil, errors.New("a map that does not cover the slots")
	}
	return c, f.Err()
}

func writeSlots(out engine.Reply, all []topology.Slots) {
	out.Array(2 * len(all))
	for _, slots := range all {
		out.Int(int64(slots.First))
		out.Int(int64(slots.End))
	}
}

func readSlots(f *frame.Frame) (all []topology.Slots, err error) {
	for range f.Array() / 2 {
		first, end := f.Int(), f.Int()
		if first < 0 || first >= end || end > engine.Slots {
			return nil, errBadSlots
		}
		all = append(all, topology.Slots{First: engine.Slot(first), End: engine.Slot(end)})
	}
	return all, f.Err()
}
