//go:build !unix

package wasm

import "github.com/tetratelabs/wazero/experimental"

// newMemory leaves linear memory on Go's heap.
func newMemory() (experimental.MemoryAllocator, error) { return nil, nil }
