package lua

import (
	"math"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// A hostRoutine implements one of the routines that package core imports. Its parameters are
// listed there. The high half of an i32 parameter is undefined.
type hostRoutine struct {
	*core.Routine
	call func(s *State, p []uint64)
}

func hostRoutines() []hostRoutine {
	return []hostRoutine{
		{core.HostCall, (*State).callGo},
		{core.HostTick, func(s *State, p []uint64) {
			s.catchUp()
			s.refill()
			s.checkMeter()
			s.top = uint32(p[0])
			s.safepoint()
		}},
		{core.HostRefuel, func(s *State, _ []uint64) {
			s.catchUp()
			s.refill()
			s.checkMeter()
		}},
		{core.HostCatchUp, func(s *State, _ []uint64) { s.catchUp() }},
		{core.HostGrowStack, func(s *State, p []uint64) {
			s.catchUp()
			s.frame = frame{fp: uint32(p[1])}
			s.growStack(uint32(p[0]))
		}},
		{core.HostAlloc, func(s *State, p []uint64) { p[0] = uint64(s.heap.Alloc(integer(p[0]))) }},
		{core.HostGrowArray, func(s *State, p []uint64) { s.heap.GrowArray(tableAt(p[0]), integer(p[1])) }},
		{core.HostRawSet, func(s *State, p []uint64) { s.heap.Set(tableAt(p[0]), Value(p[1]), Value(p[2])) }},
		{core.HostNewTable, func(s *State, p []uint64) { p[0] = uint64(s.NewTable(integer(p[0]), integer(p[1])).Addr()) }},
		{core.HostIntern, func(s *State, p []uint64) { p[0] = uint64(s.heap.Intern(Value(p[0]))) }},
		{core.HostParse, func(s *State, p []uint64) { p[0] = uint64(s.numberOrNil(Value(p[0]))) }},
		{core.HostFormat, func(s *State, p []uint64) {
			s.Charge(2 * callFuel)
			text, _ := s.ToString(Value(p[0]))
			p[0] = uint64(text)
		}},
		{core.HostPow, func(s *State, p []uint64) {
			s.Charge(callFuel)
			p[0] = math.Float64bits(number.Pow(Value(p[0]).Float(), Value(p[1]).Float()))
		}},
		operation(core.HostLength, 1, func(s *State, p []uint64) { p[0] = uint64(Int(s.length(Value(p[0])))) }),
		operation(core.HostGet, 2, func(s *State, p []uint64) { p[0] = uint64(s.Index(Value(p[0]), Value(p[1]))) }),
		operation(core.HostSet, 3, func(s *State, p []uint64) { s.SetIndex(Value(p[0]), Value(p[1]), Value(p[2])) }),
		operation(core.HostArith, 2, func(s *State, p []uint64) {
			p[0] = uint64(s.arithmetic(core.Event(p[4]), Value(p[0]), Value(p[1])))
		}),
		operation(core.HostCompare, 2, func(s *State, p []uint64) {
			p[0] = uint64(False - Bool(s.compare(core.Event(p[4]), Value(p[0]), Value(p[1]))))
		}),
		operation(core.HostConcat, 1, func(s *State, p []uint64) { p[0] = uint64(s.concat(integer(p[0]))) }),
		operation(core.HostReject, 1, func(s *State, p []uint64) {
			s.operationError(strings.Replace(s.callerOf(s.frame.fp).site.Rejection, "got %s", "got "+Value(p[0]).Type().String(), 1))
		}),
		{core.HostCallable, func(s *State, p []uint64) {
			// The call has a frame already, which leads to its site.
			fp := siteFrame(p[1], p[2])
			s.frame, s.top = frame{fp, inOperation}, fp+core.FrameArgs+uint32(p[0])*heap.Word
			s.catchUp()
			s.makeCallable(fp)
		}},
	}
}

func integer(p uint64) int { return int(int32(p)) }

func tableAt(p uint64) Value { return heap.Box(heap.TagTable, uint32(p)) }

func siteFrame(fp, site uint64) uint32 { return uint32(fp + site&core.MaxSiteTop*heap.Word) }

// inOperation is the number of arguments in the frame of an operation, which is no function call.
const inOperation = -1

func (s *State) inOperation() bool { return s.frame.args == inOperation }

// operation runs a routine in a frame of its own, with nil for a function, which
// leads to the Lua code that wants it done. Parameter at is fp, and the site follows.
func operation(r *core.Routine, at int, call func(s *State, p []uint64)) hostRoutine {
	return hostRoutine{r, func(s *State, p []uint64) {
		fp := siteFrame(p[at], p[at+1])
		s.heap.Store(fp+core.FrameLink, Value(uint32(p[at+1])))
		s.heap.Store(fp+core.FrameFunction, Nil)
		s.frame, s.top = frame{fp, inOperation}, fp+core.FrameArgs
		s.catchUp()
		s.Charge(callFuel)
		call(s, p)
	}}
}
