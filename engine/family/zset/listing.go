package zset

import "github.com/brinkcache/brink/engine"

// A listing replies with members, and perhaps their scores.
type listing struct {
	out    engine.Reply
	scores bool
	paired bool // each member and its score are an array of their own
}

// newListing returns the usual listing, which only RESP3 pairs.
func newListing(out engine.Reply, scores bool) listing {
	return listing{out: out, scores: scores, paired: scores && out.Protocol() == 3}
}

func (l *listing) begin(members int) {
	if l.scores && !l.paired {
		members *= 2
	}
	l.out.Array(members)
}

// add is a Visitor.
func (l *listing) add(member []byte, score float64) bool {
	if l.paired {
		l.out.Array(2)
	}
	l.out.Bulk(member)
	if l.scores {
		l.out.Double(score)
	}
	return true
}
