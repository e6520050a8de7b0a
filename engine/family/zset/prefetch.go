package zset

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/number"
)

// cachedOrder is how many members have leaves that stay in the processor's cache while in use.
const cachedOrder = 64 << 10

var _ engine.Ordered = (*tree)(nil)

// A probe is a score on its way down the tree.
type probe struct {
	score float64
	node  *node
	kid   int
	added bool // so it will be compared with its neighbours
}

// PrefetchOrder implements engine.Ordered. It loads the leaves that members lie in, and those that they move to.
func (t *tree) PrefetchOrder(batch engine.MemberCalls) {
	if t.len() <= cachedOrder {
		return
	}
	probes := make([]probe, 0, 2*engine.PrefetchWindow)
	for _, call := range batch.All[:batch.Count] {
		var old float64
		name := call.Spec.Name
		if call.Record != 0 && (call.Spec.Flags&engine.Write != 0 || name == "zrank" || name == "zrevrank") {
			old = t.score(call.Record)
			probes = append(probes, probe{score: old, node: &t.root})
		}
		if name != "zadd" && name != "zincrby" {
			continue
		}
		if score, ok := number.ParseShort(call.Args[2]); ok {
			if name == "zincrby" {
				score += old
			}
			probes = append(probes, probe{score: score, node: &t.root, added: true})
		}
	}
	for len(probes) > 0 && probes[0].node.leaf == nil {
		t.descend(probes)
	}
	for i := range probes {
		t.touch(probes[i].node.leaf)
	}
	neighbours := make([]dict.Ref, 0, dict.Batch)
	for _, p := range probes {
		if !p.added {
			continue
		}
		low, high := p.node.leaf.candidates(int(p.node.count), p.score)
		neighbours = append(neighbours, p.node.leaf.refs[low:min(high, low+dict.Batch/engine.PrefetchWindow)]...)
	}
	t.members.Preload(neighbours)
}

// descend takes all the probes down a level. They search in step and without
// branches, so that none waits for another's memory.
func (t *tree) descend(probes []probe) {
	for stride := maxKids / 2; stride > 0; stride /= 2 {
		for i := range probes {
			p := &probes[i]
			next := min(p.kid+stride, len(p.node.kids)-1)
			p.kid += (next - p.kid) * int(engine.OneIf(p.node.kids[next].score <= p.score))
		}
	}
	var touched uint32
	for i := range probes {
		p := &probes[i]
		if kids := p.node.kids; kids[p.kid].leaf != nil { // The command will add up their counts.
			for j := range p.kid {
				touched += kids[j].count
			}
		}
		p.node, p.kid = &p.node.kids[p.kid], 0
	}
	t.touched += touched
}
