//go:build !unfenced

package replica

const fenced = true
