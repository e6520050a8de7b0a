//go:build unix

package admin

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

func reportCPU(r *Report) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		r.Add("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
		r.Add("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
	}
}

// residentMemory returns zero on a system without /proc.
func residentMemory() int {
	var mappedPages, residentPages int
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &mappedPages, &residentPages)
	return residentPages * os.Getpagesize()
}
