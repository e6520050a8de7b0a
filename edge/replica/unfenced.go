//go:build unfenced

package replica

// fenced is off only in the build with which the tests show that they catch a deposed primary's stale reads.
const fenced = false
