package main

import (
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// pristine matches a mapping of a file that is read-only and has no page of its own, as a relocated one would.
var pristine = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) r-.p .* /.*\n(?:[A-Z].*\n)*?Anonymous: +0 kB`)

// releaseImage gives back the pages of the program's own file. Starting touches
// every package once, and the kernel maps much around each touch, so that nearly
// all are resident. Those that serving needs come back from the page cache.
func releaseImage() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // Without it there is only less to give back.
	for _, found := range pristine.FindAllSubmatch(mappings, -1) {
		start, _ := strconv.ParseUint(string(found[1]), 16, 64)
		end, _ := strconv.ParseUint(string(found[2]), 16, 64)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
	}
}
