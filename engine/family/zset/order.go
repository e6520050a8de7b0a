package zset

import (
	"bytes"
	"cmp"
)

// An Entry is a member and its score.
type Entry struct {
	Member []byte
	Score  float64
}

func compareEntries(a, b Entry) int {
	if a.Score != b.Score {
		return cmp.Compare(a.Score, b.Score)
	}
	return bytes.Compare(a.Member, b.Member)
}

// A cut is a place in a set's order: just before, or just after, the members
// that equal it in what it compares.
type cut struct {
	Entry
	by    criterion
	after bool
}

type criterion uint8

const (
	byEntry criterion = iota // score, then member
	byScore
	byMember // meaningful only if all scores are equal
	byRank   // for ranges, never for a cut
)

// decidedBy reports whether a score alone tells on which side of the cut its member lies.
func (c *cut) decidedBy(score float64) bool {
	return c.by == byScore || c.by == byEntry && score != c.Score
}

func (c *cut) followsScore(score float64) bool { return score < c.Score || c.after && score == c.Score }

// follows reports whether a member lies before the cut.
func (c *cut) follows(member []byte, score float64) bool {
	if c.decidedBy(score) {
		return c.followsScore(score)
	}
	order := bytes.Compare(member, c.Member)
	return order < 0 || c.after && order == 0
}

// A Visitor is shown members in turn, until it returns false. member is a view
// that lasts until the next write to the set.
type Visitor func(member []byte, score float64) bool
