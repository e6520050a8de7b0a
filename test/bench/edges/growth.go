//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"
)

// growth has each edge fill copies of the same keys, which the owner then invalidates.
func growth(r *rig) error {
	const keys, pipeline = 20_000, 100
	for _, count := range []int{3, 30} {
		nodes, err := r.startNodes(count)
		if err != nil {
			return err
		}
		owner := nodes[0]
		_, _, fillErr := owner.load(keys, keys, pipeline, set)
		before, beforeErr := owner.figure(r, "used_memory_rss")
		cpu, err := owner.cpuDuring(func() error {
			for _, edge := range nodes[1:] {
				if _, _, err := edge.load(keys, keys, pipeline, get); err != nil {
					return err
				}
			}
			_, _, err := owner.load(keys, keys, pipeline, set)
			time.Sleep(4 * oneWay)
			return err
		})
		after, afterErr := owner.figure(r, "used_memory_rss")
		if err := errors.Join(fillErr, beforeErr, err, afterErr); err != nil {
			return err
		}
		report(fmt.Sprintf("The owner's cost of a copy at each of %d edges", count), "the same at both",
			"%v, %.0f bytes", cpu/time.Duration(count*keys), (after-before)/float64(count*keys))
	}
	return nil
}
