package host

import (
	"context"
	"sync"

	"github.com/brinkcache/brink/edge"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store"
)

// honourEarlierLeases makes WAITEDGES wait for the leases of a store's last run, whose max-staleness may have been larger.
func (n *Node) honourEarlierLeases(links *edge.Node) {
	s := n.settings.Get()
	dir := disk.OS(s.Dir)
	if dir == "" {
		return
	}
	longest, err := store.NoteStaleness(dir, s.MaxStaleness)
	if err != nil {
		n.log.Warn("max-staleness could not be noted in the directory, so do not lower it at the next start", "error", err)
	}
	links.AssumeLeases(longest)
	over, end := context.WithCancel(context.Background())
	links.AwaitEdges(end)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		select {
		case <-over.Done():
			_ = store.ForgetStaleness(dir, s.MaxStaleness) // At worst the next start waits as long.
		case <-n.stopping.Done():
		}
	})
	n.onClose(waiting.Wait)
}
