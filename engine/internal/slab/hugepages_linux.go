package slab

import "golang.org/x/sys/unix"

// preferHugePages spares random reads a TLB miss. It is advice, which the
// kernel may ignore.
func preferHugePages(memory []byte, prefer bool) {
	advice := unix.MADV_NOHUGEPAGE
	if prefer {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(memory, advice)
}
