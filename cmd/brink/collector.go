package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/host"
)

// Go's collector lets a heap double between collections, which suits one full
// of pointers. A node's is large values and collections that have almost none,
// so collecting is cheap and garbage is not. These settings are for the whole
// process, which is why a program that embeds a node does not get them.

const (
	// Garbage may grow to this part of the live heap, or to minGarbage if that is more.
	garbageShare = 24
	minGarbage   = 6 << 20
	// Commands in flight, as at an edge far from its owner, are all pointers, and each
	// collection reads them again. Garbage may grow to their size, up to maxWorkGarbage.
	maxWorkGarbage = 24 << 20

	// An idle node returns its garbage and free heap once they pass this part of the live heap, and idleWaste.
	idleWasteShare = 32
	idleWaste      = 1 << 20
	// idleAllocation is the most that a node allocates between looks while it counts as idle.
	idleAllocation = 32 << 10

	// idleShare is the part of a core that it may use. Reads and overwrites allocate nothing.
	idleShare = 5
	// idleTime must pass first. Work comes in bursts, and a collection after each would cost more than they do.
	idleTime = 100 * time.Millisecond

	// muchData is enough on the heap to break the limit if it stayed resident after being evicted.
	muchData = 16 << 20

	// The time between looks at the heap. Values can be deleted at a gigabyte a second.
	closeLook = 5 * time.Millisecond
	busyLook  = 20 * time.Millisecond
	idleLook  = 200 * time.Millisecond
)

// heapFigures are in bytes.
type heapFigures struct{ live, allocated, resident, roots, holes, scanned int }

func readHeap() heapFigures {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/gc/scan/stack:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"}, {Name: "/gc/scan/heap:bytes"},
	}
	metrics.Read(samples)
	at := func(i int) int { return int(samples[i].Value.Uint64()) }
	return heapFigures{live: at(0), allocated: at(1), resident: at(2) + at(3), roots: at(4), holes: at(5), scanned: at(6)}
}

// allowance returns how much garbage there may be, when so much of the heap is the node's data.
func (h heapFigures) allowance(data int) int {
	return max(minGarbage, h.live/garbageShare+h.roots, min(min(h.scanned, h.live)-data, maxWorkGarbage))
}

// shedStartUp gives back the code and the garbage that only starting needed.
func shedStartUp() {
	releaseImage()
	debug.FreeOSMemory()
}

// tendHeap keeps the heap close to what is live until ctx is done.
func tendHeap(ctx context.Context, node *host.Node) {
	percent := 100
	defer debug.SetGCPercent(debug.SetGCPercent(percent))
	var before heapFigures
	var worked time.Time
	var load meter
	var peakData, lastData, allocatedAtReturn int
	for timer := time.NewTimer(busyLook); ; {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		heap := readHeap()
		now, nearlyFull := node.ShareHeap(heap.holes)
		allowance := heap.allowance(now)
		// Changing it stops the world, so small differences are left alone.
		if next := min(100, 1+100*allowance/max(heap.live, 1)); next > percent*5/4 || next < percent*4/5 {
			percent = next
			debug.SetGCPercent(percent)
		}

		// Deleting allocates nothing, so it would never start a collection.
		peakData = max(peakData, now)
		if load.busy() || heap.allocated-before.allocated >= idleAllocation || now != lastData {
			worked = time.Now()
		}
		idle := time.Since(worked) > idleTime
		waste := heap.resident - heap.live + peakData - now
		worthwhile := heap.allocated-allocatedAtReturn+peakData-now > idleWaste
		if peakData-now > allowance || nearlyFull && waste > allowance*3/2 || idle && worthwhile && waste > max(idleWaste, heap.live/idleWasteShare) {
			freeMemory(waste)
			node.ShareHeap(readHeap().holes) // Garbage that could not be returned has become holes.
			peakData, allocatedAtReturn = now, heap.allocated
		}
		before, lastData = heap, now
		timer.Reset(nextLook(idle, nearlyFull && now > muchData))
	}
}

// A meter follows the process's use of the processor.
type meter struct {
	read time.Time
	used time.Duration
}

// busy reports whether it has been more than idle since the last call.
func (m *meter) busy() bool {
	system, user := admin.CPUTime()
	last := *m
	*m = meter{time.Now(), system + user}
	return m.used-last.used > m.read.Sub(last.read)/idleShare
}

// nextLook comes sooner while evicting could turn much of the heap into garbage.
func nextLook(idle, mayShed bool) time.Duration {
	switch {
	case mayShed && !idle:
		return closeLook
	case mayShed || !idle:
		return busyLook
	}
	return idleLook
}
