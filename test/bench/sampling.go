//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/hotkeys"
)

// samplingCost times all that the tracker does for some seconds of a saturated
// node's reads. It is far too little to tell two whole servers apart by.
func samplingCost(options, string) error {
	const seconds, readsPerSecond = 50, 4 * million
	get, tracker := &engine.Spec{Name: "get", Keys: engine.OneKey}, hotkeys.New()
	var spent time.Duration
	for range seconds {
		for reads := int64(0); reads < readsPerSecond; {
			call := engine.Call{Spec: get, Args: [][]byte{[]byte("get"), fmt.Append(nil, "key:", rand.IntN(million))}}
			began := time.Now() // A sample reads the clock twice, too.
			countdown, weight := tracker.Draw()
			tracker.Add(0, &call, 70, time.Since(began), weight)
			spent, reads = spent+time.Since(began), reads+countdown
		}
		began := time.Now()
		tracker.Tick(began)
		spent += time.Since(began)
	}
	atMost("Sampling 4 million reads a second, share of a core", 100*spent.Seconds()/seconds, 2, "%")
	return nil
}
