//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/peer"
)

// atRest returns the share of a core that a server takes while it gets no command.
func (s subject) atRest() (float64, error) {
	const length = 2 * time.Second
	time.Sleep(settling)
	before, err := peer.CPUTime(s.pid)
	time.Sleep(length)
	after, afterErr := peer.CPUTime(s.pid)
	return float64(after-before) / float64(length), errors.Join(err, afterErr)
}

// restingCosts measures what each node costs Raft's leader, and each edge a primary, which is what bounds a cluster's size.
func restingCosts(st *storage) error {
	const fewest, most, edges = 8, 24, 300 // Seven nodes vote.
	var shares [2]float64
	for i, nodes := range []int{fewest, most} {
		c, err := st.startCluster("brink", nodes, 0)
		if err == nil {
			shares[i], err = c.nodes[0].atRest()
		}
		if st.stopAll(); err != nil {
			return err
		}
	}
	fmt.Printf("| Share of a core that each further node costs Raft's leader at rest | %.2f%% | | | |\n", 100*(shares[1]-shares[0])/(most-fewest))

	c, err := st.startCluster("brink", 1, 0)
	if err != nil {
		return err
	}
	primary := c.nodes[0]
	size := primary.settledSize()
	if shares[0], err = primary.atRest(); err != nil {
		return err
	}
	for range edges {
		edge, err := host.Embed(host.Settings{"upstream": c.operator.URLs[0], "token": clusterToken, "databases": "1"}, nil)
		if err != nil {
			return err
		}
		defer edge.Close()
	}
	primary.await("info edge", fmt.Sprintf("edges:%d\r", edges))
	shares[1], err = primary.atRest()
	fmt.Printf("| The same for each edge at a primary, and its memory there | %.4f%%, %d KB | | | |\n", 100*(shares[1]-shares[0])/edges, (primary.settledSize()-size)/edges>>10)
	return errors.Join(err, primary.err)
}
