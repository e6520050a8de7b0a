package operate

import (
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

const askWeights mesh.Method[struct{}, Weights] = "weights"

// Weights say how much each slot weighs on the node that serves it.
type Weights struct {
	// Keys are those of all spaces, and Load is recent requests a second.
	Keys []int
	Load []float64
	// Hottest is the key with the most requests, if any has had one.
	Hottest HotKey
}

// A HotKey is one key's part of a load.
type HotKey struct {
	Name []byte
	Slot engine.Slot
	Load float64
}
