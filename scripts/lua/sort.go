package lua

// Sort sorts t[1] to t[#t] as table.sort does, by a function or, given Nil, by the < operator.
// It reports false if it finds that the comparisons form no order.
func (s *State) Sort(t, comparator Value) bool {
	return s.Call(s.globals.quicksort, t, comparator, Int(s.Len(t))).Truthy()
}

// lessThan is the Go half of core.Quicksort.
func lessThan(s *State) int { return s.Return(Bool(s.Less(s.Arg(1), s.Arg(2)))) }
