package zset

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

// model is a sorted set in its simplest form.
type model map[string]float64

func (m model) sorted() (entries []Entry) {
	for member, score := range m {
		entries = append(entries, Entry{[]byte(member), score})
	}
	slices.SortFunc(entries, compareEntries)
	return entries
}

// A workload makes the random members and scores of a run.
type workload struct {
	writes int // in each round
	member func(r *rand.Rand) string
	score  func(r *rand.Rand) float64
}

func among(count int, format string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprintf(format, r.IntN(count)) }
}

func TestWritesAndRollbacksAgreeWithAModel(t *testing.T) {
	anyWidth := func(r *rand.Rand) float64 { return float64(int64(r.Uint64())>>r.IntN(64)) / float64(1+r.IntN(2)) }
	extreme := func(r *rand.Rand) float64 {
		return []float64{math.Inf(1), math.MaxFloat64, 1, math.SmallestNonzeroFloat64, 0}[r.IntN(5)] * float64(2*r.IntN(2)-1)
	}
	var clock float64
	rising := func(*rand.Rand) float64 { clock++; return clock }
	outsized := func(r *rand.Rand) string { return strings.Repeat("x", r.IntN(30)*50) + fmt.Sprint(r.IntN(20)) }
	for name, w := range map[string]workload{
		"packed":         {30, among(40, "%d"), anyWidth},
		"buffer":         {200, among(maxFlatMembers, "%050d"), anyWidth},
		"on the borders": {100, among(160, "%020d"), anyWidth},
		"deep":           {3000, among(20000, "m%d"), anyWidth},
		"equal scores":   {3000, among(20000, "m%d"), func(*rand.Rand) float64 { return 7 }},
		"extreme scores": {600, among(2000, "m%d"), extreme},
		"log":            {3000, among(1<<30, "m%d"), rising},
		"long members":   {300, outsized, anyWidth},
	} {
		t.Run(name, func(t *testing.T) { w.run(t) })
	}
}

func (w workload) run(t *testing.T) {
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: []engine.Family{Family()}})
	defer e.Close()
	client, r, kept := e.NewClient(nil), rand.New(rand.NewPCG(1, 2)), model{}
	for round := range 40 {
		_ = client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
			k, m, mark := tx.Open([]byte("z")), maps.Clone(kept), tx.Savepoint()
			s := Of(k)
			w.write(r, &s, m)
			checkSet(t, &s, m)
			removeSome(r, &s, m, round%10 == 9)
			checkSet(t, &s, m)
			if r.IntN(3) == 0 {
				tx.Rollback(mark)
				s = Of(k)
				checkSet(t, &s, kept)
			} else {
				tx.Release(mark)
				kept = m
			}
			return nil
		})
	}
}

func (w workload) write(r *rand.Rand, s *Set, m model) {
	for range r.IntN(w.writes) {
		if member := w.member(r); r.IntN(4) == 0 {
			s.remove([]byte(member))
			delete(m, member)
		} else {
			m[member] = w.score(r)
			s.put(s.find([]byte(member)), []byte(member), m[member])
		}
	}
}

// removeSome removes a range or, to thin the set, a few ranks all over it.
func removeSome(r *rand.Rand, s *Set, m model, thin bool) {
	entries := m.sorted()
	remove := func(first, end int) {
		if first < end {
			s.removeRanks(first, end)
		}
		for _, e := range entries[first:end] {
			delete(m, string(e.Member))
		}
	}
	if !thin {
		first := r.IntN(2) * r.IntN(len(entries)+1)
		remove(first, first+r.IntN((len(entries)-first)/3+1))
		return
	}
	for end := len(entries); end > 0; end -= 10 {
		remove(max(end-9, 0), end)
	}
}

func checkSet(t *testing.T, s *Set, m model) {
	t.Helper()
	want := m.sorted()
	same := func(a, b Entry) bool { return compareEntries(a, b) == 0 }
	if got := s.entries(0, s.Len()); !slices.EqualFunc(got, want, same) {
		t.Fatalf("the set has %d members and the model %d, or they differ", len(got), len(want))
	}
	rank := len(want)
	s.Walk(0, s.Len(), backward, func(member []byte, score float64) bool {
		rank--
		p := s.find(member)
		if !same(Entry{member, score}, want[rank]) || !p.found || p.score != score || s.rankAt(p) != rank || s.seek(&cut{Entry: want[rank]}) != rank {
			t.Fatalf("%q is not found at rank %d", member, rank)
		}
		return true
	})
	if s.tree != nil {
		if bytes, _ := checkNode(t, s.tree, &s.tree.root); bytes != s.tree.nodeBytes || s.tree.members.Len() != len(want) {
			t.Fatalf("the tree counts %d bytes for %d, and stores %d members for %d", s.tree.nodeBytes, bytes, s.tree.members.Len(), len(want))
		}
	}
}

func checkNode(t *testing.T, tr *tree, n *node) (bytes, height int) {
	if _, score := tr.entry(n.first); n.count == 0 || score != n.score {
		t.Fatalf("a node of %d members has the score %v for %v", n.count, n.score, score)
	}
	if n.leaf != nil {
		if n.first != n.leaf.refs[0] {
			t.Fatal("a leaf is wrong about its first member")
		}
		return leafBytes, 1
	}
	var count uint32
	for i := range n.kids {
		kidBytes, kidHeight := checkNode(t, tr, &n.kids[i])
		if i > 0 && kidHeight != height {
			t.Fatal("leaves lie at different depths")
		}
		bytes, height, count = bytes+kidBytes, kidHeight, count+n.kids[i].count
	}
	if count != n.count || n.first != n.kids[0].first || cap(n.kids) != maxKids {
		t.Fatal("a branch is wrong about its kids")
	}
	return bytes + branchBytes, height + 1
}

func TestATreeGivesBackItsMemory(t *testing.T) {
	const members, left = 50_000, 500
	tr, r := newTree(), rand.New(rand.NewPCG(1, 2))
	for i := range members {
		tr.add(fmt.Appendf(nil, "member:%07d", i), r.Float64())
	}
	if each := tr.Size() / members; each > 46 {
		t.Errorf("a member takes %d bytes", each)
	}
	for tr.len() > left {
		rank := r.IntN(tr.len())
		tr.remove(rank, rank+1)
	}
	if each := tr.Size() / left; each > 150 {
		t.Errorf("a member that is left takes %d bytes", each)
	}
}
