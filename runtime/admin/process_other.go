//go:build !unix

package admin

// INFO leaves out the figures that only a Unix system gives.

func reportCPU(*Report)   {}
func residentMemory() int { return 0 }
