package main

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"testing"
)

func TestFreeHeapGoesBackInSteps(t *testing.T) {
	const garbage = 128 << 20
	limit := debug.SetMemoryLimit(-1)
	runtime.KeepAlive(bytes.Repeat([]byte{1}, garbage))
	runtime.GC()
	_, before := readMapped()
	releaseInSteps()
	if _, after := readMapped(); before < garbage/2 || after > garbage/4 {
		t.Errorf("the free heap went from %d to %d bytes", before, after)
	}
	if now := debug.SetMemoryLimit(-1); now != limit {
		t.Errorf("the memory limit went from %d to %d", limit, now)
	}
}
