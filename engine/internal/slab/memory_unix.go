//go:build unix

package slab

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// reserve maps memory outside Go's heap, where it does not count towards the
// collector's growth target.
func reserve(size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Sprintf("slab: out of memory: %v", err))
	}
	return memory
}

func unreserve(memory []byte) { _ = unix.Munmap(memory) }

func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTNEED) }
