package dict

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

type modelled struct {
	value    string
	deadline int64
}

func compare(t *testing.T, d *Dict, model map[string]modelled) {
	t.Helper()
	visited, earliest := 0, int64(0)
	for ref := range d.All() {
		name, value := d.At(ref)
		want, ok := model[string(name)]
		if !ok || want != (modelled{string(value), d.Deadline(ref)}) || d.Find(name) != ref {
			t.Fatalf("%.20q is %.20q until %d, want %.20v", name, value, d.Deadline(ref), want)
		}
		if visited++; want.deadline != 0 && (earliest == 0 || want.deadline < earliest) {
			earliest = want.deadline
		}
	}
	next := d.Next(0)
	for name, value := range d.Each {
		if want, _ := d.At(next); !bytes.Equal(name, want) || string(value) != model[string(name)].value {
			t.Fatalf("Each gave %.20q as %.20q, in the place of %.20q", name, value, want)
		}
		next = d.Next(next)
	}
	if next != 0 {
		t.Fatalf("Each left out %.20q", d.Name(next))
	}
	if ref, got := d.Earliest(); got != earliest || ref != 0 && d.Deadline(ref) != got {
		t.Fatalf("the earliest deadline is %d, want %d", got, earliest)
	}
	if visited != len(model) || d.Len() != len(model) {
		t.Fatalf("visited %d of %d, want %d", visited, d.Len(), len(model))
	}
}

func TestAgreesWithMap(t *testing.T) {
	for _, names := range []int{3, 60, 8000} {
		random := rand.New(rand.NewPCG(uint64(names), 0))
		d, model := New(), map[string]modelled{}
		for step := range 100_000 {
			n := random.IntN(names)
			name := fmt.Appendf(nil, "%0*d", 1+n%50/49*maxInline, n)
			value := bytes.Repeat([]byte{byte(step)}, random.IntN([]int{4, 4, 40, 2 * maxInline}[random.IntN(4)]))
			switch ref, action := d.Find(name), random.IntN(4); {
			case ref == 0:
				d.Add(name, value)
				model[string(name)] = modelled{string(value), 0}
			case action == 0:
				d.Remove(ref)
				delete(model, string(name))
			case action == 1:
				if d.SetValue(d.Add(name, nil), value) != d.Find(name) {
					t.Fatal("SetValue returned a stale ref")
				}
				model[string(name)] = modelled{string(value), model[string(name)].deadline}
			default:
				deadline := max(0, random.Int64N(1000)-200)
				d.SetDeadline(ref, deadline)
				model[string(name)] = modelled{model[string(name)].value, deadline}
			}
			if step%names == 0 {
				compare(t, d, model)
			}
		}
		for d.Len() > 0 {
			d.Remove(d.Random())
		}
		if compare(t, d, nil); d.bytes > chunkSize {
			t.Errorf("an emptied dict keeps %d bytes", d.bytes)
		}
	}
}

func filled(count int) *Dict {
	d := New()
	for i := range count {
		d.Add([]byte(strconv.Itoa(i)), nil)
	}
	return d
}

func TestGarbageIsReclaimed(t *testing.T) {
	d := filled(50_000)
	full := d.Size()
	for d.Len() > 5000 {
		d.Remove(d.Random())
	}
	if d.Size() > full/5 {
		t.Errorf("a tenth of the names takes %d of %d bytes", d.Size(), full)
	}
}

func TestNamesThatComeAndGoMoveNoOthers(t *testing.T) {
	const count = 10_000
	d := NewFollowed(func(_, _ Ref) { t.Fatal("a record moved") })
	name := func(i int) []byte { return fmt.Appendf(nil, "job:%06d", i) }
	for i := range 4 * count {
		if d.Insert(name(i), nil); i >= count {
			d.Remove(d.Find(name(i - count)))
		}
	}
}

func TestSiftAgreesWithFind(t *testing.T) {
	for _, count := range []int{100, 2 * cachedNames} {
		for _, present := range []bool{true, false} {
			d := filled(count)
			var names, want [][]byte
			for i := range Batch {
				n := i * count / 40
				if names = append(names, []byte(strconv.Itoa(n))); n < count == present {
					want = append(want, names[i])
				}
			}
			if got := d.Sift(names, present); !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("of %d names, kept %q, want %q", count, got, want)
			}
		}
	}
}

func TestScanSurvivesWrites(t *testing.T) {
	const stable = 2000
	d, seen := filled(stable), map[string]int{}
	for cursor, round := uint64(0), 0; cursor != 0 || round == 0; round++ {
		cursor = d.Scan(cursor, 20, func(ref Ref) { seen[string(d.Name(ref))]++ })
		for i := range 200 {
			if ref := d.Add(fmt.Appendf(nil, "passing %d %d", round%30, i), nil); ref != 0 {
				d.Remove(ref)
			}
		}
	}
	for i := range stable {
		if times := seen[strconv.Itoa(i)]; times != 1 {
			t.Fatalf("%d was visited %d times", i, times)
		}
	}
}

func TestRandomIsFair(t *testing.T) {
	const drawsEach = 200
	for _, count := range []int{5, 1340, 2690} { // The last two catch the table with only some segments split.
		d, drawn := filled(count), map[Ref]float64{}
		for range count * drawsEach {
			drawn[d.Random()]++
		}
		chiSquare := 0.0
		for ref := range d.All() {
			chiSquare += (drawn[ref] - drawsEach) * (drawn[ref] - drawsEach) / drawsEach
		}
		if limit := float64(count) + 8*math.Sqrt(2*float64(count)) + 30; chiSquare > limit {
			t.Errorf("with %d names, chi-square is %.0f, over %.0f", count, chiSquare, limit)
		}
	}
}
