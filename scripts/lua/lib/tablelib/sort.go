package tablelib

import "github.com/brinkcache/brink/scripts/lua"

// A sorter is one call of table.sort. Scripts can see the order of ties, each call of their
// comparator and the table between calls, so it makes Lua 5.1's comparisons and swaps exactly.
type sorter struct {
	s          *lua.State
	t          lua.Value
	comparator lua.Value // Nil for the < operator.
}

func sort(s *lua.State) int {
	x := sorter{s: s, t: s.CheckTable(1), comparator: s.Arg(2)}
	if x.comparator != lua.Nil {
		s.CheckType(2, lua.TypeFunction)
	}
	x.sort(1, s.Len(x.t))
	return 0
}

func (x *sorter) get(i int) lua.Value { return x.s.GetInt(x.t, i) }

func (x *sorter) less(a, b lua.Value) bool {
	x.s.Charge(callFuel)
	x.s.Push(a)
	x.s.Push(b)
	defer x.s.Pop(2)
	if x.comparator != lua.Nil {
		return x.s.Call(x.comparator, a, b).Truthy()
	}
	return x.s.Less(a, b)
}

// order swaps two elements if the second is less than the first, and reports whether it did.
func (x *sorter) order(i, j int) bool {
	a, b := x.get(i), x.get(j)
	if !x.less(b, a) {
		return false
	}
	x.s.SetInt(x.t, i, b)
	x.s.SetInt(x.t, j, a)
	return true
}

func (x *sorter) swap(i, j int) {
	a, b := x.get(i), x.get(j)
	x.s.SetInt(x.t, i, b)
	x.s.SetInt(x.t, j, a)
}

// sort is quicksort on a median of three. It recurses only into the smaller side.
func (x *sorter) sort(low, high int) {
	for low < high {
		if x.order(low, high); high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !x.order(low, middle) {
			x.order(middle, high)
		}
		if high-low == 2 {
			return
		}
		if at := x.partition(low, middle, high); at-low < high-at {
			x.sort(low, at-1)
			low = at + 1
		} else {
			x.sort(at+1, high)
			high = at - 1
		}
	}
}

// partition splits the elements around the one at middle, and returns where that ends up.
func (x *sorter) partition(low, middle, high int) int {
	pivot := x.get(middle)
	x.s.Push(pivot)
	x.swap(middle, high-1)
	i, j := low, high-1
	for {
		for i++; x.less(x.get(i), pivot); i++ {
			x.checkOrder(i <= high)
		}
		for j--; x.less(pivot, x.get(j)); j-- {
			x.checkOrder(j >= low)
		}
		if j < i {
			break
		}
		x.swap(i, j)
	}
	x.s.Pop(1)
	x.swap(high-1, i)
	return i
}

func (x *sorter) checkOrder(inBounds bool) {
	if !inBounds {
		x.s.Errorf("invalid order function for sorting")
	}
}
