package geo

import (
	"cmp"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/zset"
)

const (
	usageShape = "[FROMMEMBER member|FROMLONLAT longitude latitude] " +
		"BYRADIUS radius M|KM|FT|MI|BYBOX width height M|KM|FT|MI|BYPOLYGON count longitude latitude [longitude latitude ...]"
	usageOrder  = " [ASC|DESC] [COUNT count [ANY]]"
	usageWith   = " [WITHCOORD] [WITHDIST] [WITHHASH]"
	usageRadius = " radius M|KM|FT|MI" + usageOrder + usageWith
	usageStore  = " [STORE key|STOREDIST key]"
)

var searchCommands = []engine.Spec{
	{Name: "geosearch", Usage: "key " + usageShape + usageOrder + usageWith, Arity: -7, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: geosearch},
	{Name: "geosearchstore", Usage: "destination key " + usageShape + usageOrder + " [STOREDIST]", Arity: -8, Flags: grows, Keys: engine.TwoKeys, Run: geosearchstore},
	{Name: "georadius", Usage: "key longitude latitude" + usageRadius + usageStore, Arity: -6, Flags: grows, Keys: engine.OneKey, FindKeys: findStoreKey, Run: georadius(takesStoreKey)},
	{Name: "georadius_ro", Usage: "key longitude latitude" + usageRadius, Arity: -6, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: georadius(0)},
	{Name: "georadiusbymember", Usage: "key member" + usageRadius + usageStore, Arity: -5, Flags: grows, Keys: engine.OneKey, FindKeys: findStoreKey, Run: georadiusbymember(takesStoreKey)},
	{Name: "georadiusbymember_ro", Usage: "key member" + usageRadius, Arity: -5, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: georadiusbymember(0)},
}

// findStoreKey finds the key after the last STORE or STOREDIST.
func findStoreKey(positions []int, args [][]byte) []int {
	const firstOption = 5
	others := len(positions)
	for i := firstOption; i+1 < len(args); i++ {
		if namesStoreKey(args[i]) {
			i++
			positions = append(positions[:others], i)
		}
	}
	return positions
}

func geosearch(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	var q query
	if q.places, err = zset.Open(tx, args[1]); err != nil {
		return err
	}
	return q.run(tx, args[0], args[2:], takesShape, out)
}

func geosearchstore(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	q := query{stores: true, destination: args[1]}
	if q.places, err = zset.Open(tx, args[2]); err != nil {
		return err
	}
	return q.run(tx, args[0], args[3:], takesShape|takesStoreDist, out)
}

func georadius(takes syntax) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		var q query
		if q.places, err = zset.Open(tx, args[1]); err != nil {
			return err
		}
		if err := cmp.Or(q.readCenter(args[2:]), q.readCircle(args[4:])); err != nil {
			return err
		}
		return q.run(tx, args[0], args[6:], takes, out)
	}
}

func georadiusbymember(takes syntax) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		var q query
		if q.places, err = zset.Open(tx, args[1]); err != nil {
			return err
		}
		// On a missing key, Redis does not look at the radius.
		if err := cmp.Or(q.readMember(args[2]), q.readCircle(args[3:])); err != nil && q.places.Len() > 0 {
			return err
		}
		return q.run(tx, args[0], args[5:], takes, out)
	}
}

// A hit is a place that a search has found.
type hit struct {
	zset.Entry
	distance float64 // in metres
	serial   int     // settles the order of places that are equally far
}

func (o order) compare(a, b *hit) int {
	switch {
	case a.distance < b.distance:
		return -int(o)
	case a.distance > b.distance:
		return int(o)
	}
	return a.serial - b.serial
}

// maxEdgeTests bounds the search of a polygon, which tests each place around it against each edge, to about a second.
const maxEdgeTests = 1 << 30

// fewHits fit on the stack.
const fewHits = 32

// run completes the query with its options, and replies to it.
func (q *query) run(tx *engine.Tx, name []byte, options [][]byte, takes syntax, out engine.Reply) error {
	if err := q.readOptions(options, takes); err != nil {
		return err
	}
	if err := q.check(name, takes); err != nil {
		return err
	}
	if q.count > 0 && !q.any && q.order == unsorted {
		q.order = nearestFirst
	}
	hits := q.search(new([fewHits]hit)[:0])
	if q.edgeTests > maxEdgeTests {
		return engine.Errorf("ERR the polygon's vertices times the places around it pass %d; use fewer vertices", maxEdgeTests)
	}
	if !q.stores {
		q.reply(tx, hits, out)
		return nil
	}
	event := "georadiusstore"
	if takes&takesShape != 0 {
		event = "geosearchstore"
	}
	if err := zset.Store(tx.Open(q.destination), q.entries(hits), event); err != nil {
		return err
	}
	out.Int(int64(len(hits)))
	return nil
}

// search appends the result to an empty slice.
func (q *query) search(hits []hit) []hit {
	if q.places.Len() == 0 {
		return hits
	}
	found := 0
	satisfied := func() bool { return q.any && int64(found) == q.count || q.edgeTests > maxEdgeTests }
	for _, part := range q.shape.appendCover(new([len(neighbourhood)]patch)[:0]) {
		low, high := part.scores()
		q.places.WalkScores(low, high, func(member []byte, score float64) bool {
			c := cellOf(score)
			if !part.holds(c) {
				return true
			}
			q.edgeTests += int64(len(q.shape.vertices))
			if distance, inside := q.shape.locate(c.point()); inside {
				if len(hits) == cap(hits) && q.count > 0 && q.count <= int64(len(hits)/2) {
					hits = q.best(hits) // Memory then depends on COUNT, not on how much the shape holds.
				}
				hits = append(hits, hit{zset.Entry{Member: member, Score: score}, distance, found})
				found++
			}
			return !satisfied()
		})
		if satisfied() {
			break
		}
	}
	return q.best(hits)
}

// best sorts the hits if an order is asked for, and keeps as many as are.
func (q *query) best(hits []hit) []hit {
	switch {
	case q.order == unsorted:
	case len(hits) <= fewHits: // An insertion sort, whose comparisons are inlined.
		for i := 1; i < len(hits); i++ {
			h, to := hits[i], i
			for ; to > 0 && q.order.compare(&h, &hits[to-1]) < 0; to-- {
				hits[to] = hits[to-1]
			}
			hits[to] = h
		}
	default:
		slices.SortFunc(hits, func(a, b hit) int { return q.order.compare(&a, &b) })
	}
	if q.count > 0 && q.count < int64(len(hits)) {
		return hits[:q.count]
	}
	return hits
}

func (q *query) entries(hits []hit) []zset.Entry {
	entries := make([]zset.Entry, len(hits))
	for i, h := range hits {
		if entries[i] = h.Entry; q.storesDist {
			entries[i].Score = h.distance / q.unit
		}
	}
	return entries
}

func (q *query) reply(tx *engine.Tx, hits []hit, out engine.Reply) {
	text, extras := tx.Scratch(maxNumberLength), q.extras()
	out.Array(len(hits))
	for _, h := range hits {
		if extras > 0 {
			out.Array(1 + extras)
		}
		out.Bulk(h.Member)
		if q.withDist {
			out.Bulk(appendDistance(text[:0], h.distance/q.unit))
		}
		if q.withHash {
			out.Int(int64(h.Score))
		}
		if q.withCoord {
			replyPoint(out, text, pointOf(h.Score))
		}
	}
}
