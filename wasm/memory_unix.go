//go:build unix

package wasm

import (
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// maxMemory is the address space that a sandbox reserves: all that a positive i32 can reach.
const maxMemory = 1<<31 - PageSize

// reserved is a linear memory that grows in place. On Go's heap each growth would copy it, which
// stalls the process and leaves several times its size waiting for the collector.
type reserved []byte

func newMemory() (experimental.MemoryAllocator, error) {
	space, err := unix.Mmap(-1, 0, maxMemory, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return reserved(space), err
}

func (m reserved) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m reserved) Reallocate(size uint64) []byte {
	if size > maxMemory || unix.Mprotect(m[:size], unix.PROT_READ|unix.PROT_WRITE) != nil {
		return nil
	}
	return m[:size:size]
}

func (m reserved) Free() {
	_ = unix.Munmap(m) // It fails only for a range that is not mapped.
}
