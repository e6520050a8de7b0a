package pattern

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// A budget is a Meter that stops the work once its fuel is spent.
type budget int

var errSpent = errors.New("out of fuel")

func (b *budget) Charge(fuel int) {
	if *b -= budget(fuel); *b < 0 {
		panic(errSpent)
	}
}

// finishes reports whether work ends within the given fuel.
func finishes(fuel budget, work func(Meter)) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != any(errSpent) {
			panic(r)
		}
	}()
	work(&fuel)
	return true
}

// bounds returns those of the first match and of its captures.
func bounds(p *Pattern, subject []byte, meter Meter) ([]int, error) {
	var m Matcher
	m.Init(p, subject, meter)
	start, end, err := m.Find(0)
	found := []int{start, end}
	for i := 0; found[0] >= 0 && err == nil && i < p.NumCaptures(); i++ {
		start, end = m.Capture(i)
		found = append(found, start, end)
	}
	return found, err
}

// withoutLookAhead returns a copy of p that tries every position and backtracks in every repeat.
func withoutLookAhead(p *Pattern) *Pattern {
	plain := *p
	plain.hopeless, plain.items = run{}, slices.Clone(p.items)
	for i := range plain.items {
		it := &plain.items[i]
		if it.follow = anyByte(); it.op == opAll {
			it.op = opLongest
		}
	}
	return &plain
}

func FuzzMatch(f *testing.F) {
	for _, source := range []string{
		"", "^(%a+):(%d+):(.*)$", "^%s*(.-)%s*$", "()a*()a?b", "[^%]a-c]+%1", "(%w)%w-%1", "%b()", "%f[%w]%w+%f[%W]",
		"%d*%.?%d+$", "a*(b*)[", "(a", "%s-%", "a*%f[a]", "(.*)(.*)%2%1",
	} {
		for _, subject := range []string{"", "user:42:name", "  aab (x(y)) 3.14 ", "aa\x00a"} {
			f.Add([]byte(source), []byte(subject))
		}
	}
	f.Fuzz(func(t *testing.T, source, subject []byte) {
		finishes(1e7, func(meter Meter) {
			p := Compile(source, meter)
			got, gotErr := bounds(p, subject, meter)
			want, wantErr := bounds(withoutLookAhead(p), subject, meter)
			if !slices.Equal(got, want) || !errors.Is(gotErr, wantErr) {
				t.Errorf("matched %v, %v; plain backtracking gives %v, %v", got, gotErr, want, wantErr)
			}
			var m Matcher
			m.Init(p, subject, meter)
			if start, end, decided := m.FindSoon(0); decided && (start != want[0] || end != want[1]) {
				t.Errorf("FindSoon = %d, %d; want %v", start, end, want)
			}
			if got, want := Index(subject, source, 0, meter), bytes.Index(subject, source); got != want {
				t.Errorf("Index = %d, want %d", got, want)
			}
		})
	})
}

func TestSlowWorkIsCharged(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	for name, c := range map[string]struct{ source, subject string }{
		"exponential":    {strings.Repeat("a?", 40) + "b", long[:40]},
		"polynomial":     {".-.-.-.-b", long[:1000]},
		"quadratic":      {"a*b", long},
		"long text":      {long[:1<<19] + "b", long},
		"back-reference": {"(a*)%1b", long},
		"balance":        {"%bab", long},
		"long set":       {"[" + long + "]", ""},
	} {
		if finishes(1e7, func(m Meter) { _, _ = bounds(Compile([]byte(c.source), m), []byte(c.subject), m) }) {
			t.Errorf("%s: finished on little fuel", name)
		}
		var m Matcher
		m.Init(Compile([]byte(c.source), new(budget(1e9))), []byte(c.subject), new(budget(0)))
		if _, _, decided := m.FindSoon(0); decided != (c.subject == "") {
			t.Errorf("%s: FindSoon decided: %t", name, decided)
		}
	}
	if finishes(1e7, func(m Meter) { Index([]byte(long), []byte(long[:1<<19]+"b"), 0, m) }) {
		t.Error("Index finished on little fuel")
	}
}

func TestItemLimit(t *testing.T) {
	subject, meter := bytes.Repeat([]byte("a"), 2*MaxItems), new(budget(1e9))
	got, err := bounds(Compile(bytes.Repeat([]byte("a?"), MaxItems), meter), subject, meter)
	if err != nil || got[1] != MaxItems {
		t.Errorf("at the limit: %v, %v", got, err)
	}
	if _, err = bounds(Compile(bytes.Repeat([]byte("a?"), MaxItems+1), meter), subject, meter); !errors.Is(err, errTooManyItems) {
		t.Errorf("past the limit: %v", err)
	}
}
