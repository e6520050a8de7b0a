package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// releaseStep takes the system about a third of a millisecond.
	releaseStep = 2 << 20
	// Go starts a collection when less than 3% of the memory limit is free, so the steps end above that.
	lastShare = 24
	// spanSize is too large for the stack or a size class, so it comes straight from the free heap.
	spanSize = 72 << 10
)

// freeMemory collects, and gives the free heap back to the system. On one core,
// debug.FreeOSMemory alone would hold up every client for 10 ms for each 100 MB.
func freeMemory(waste int) {
	if runtime.GOMAXPROCS(0) == 1 && waste > 4*releaseStep {
		runtime.GC()
		releaseInSteps()
	}
	debug.FreeOSMemory()
}

// releaseInSteps gives back most of the free heap. Go returns whatever an allocation
// takes past the memory limit, so each step lowers the limit for a moment. Changing
// it also polls the network, which lets clients be served between the steps.
func releaseInSteps() {
	mapped, free := readMapped()
	for steps := (free - mapped/lastShare) / releaseStep; steps > 2 && free > mapped/lastShare+2*releaseStep; steps-- {
		limit := debug.SetMemoryLimit(int64(mapped - releaseStep))
		runtime.KeepAlive(make([]byte, spanSize))
		debug.SetMemoryLimit(limit)
		runtime.Gosched()
		mapped, free = readMapped()
	}
}

// readMapped returns the bytes that count against the memory limit, and the free heap among them.
func readMapped() (mapped, free int) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64() - samples[1].Value.Uint64()), int(samples[2].Value.Uint64())
}
