package host

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store"
)

// annex is what the spaces hold besides keys.
func (n *Node) annex() engine.Annex { return engine.Annexes{n.scripts.Libraries(), n.hub.Access.Users} }

func (n *Node) buildStore() error {
	n.store = store.New(store.Config{Engine: n.engine, Libraries: n.annex(), Settings: n.settings, Log: n.log, Stop: n.stop})
	return nil
}

// openStore comes before anything that runs commands or expires keys.
func (n *Node) openStore() error {
	if err := n.hub.Access.DeclareUsers(); err != nil {
		return err
	}
	dir := disk.OS(n.settings.Get().Dir)
	if dir != "" {
		unlock, err := dir.Lock()
		if err != nil {
			return err
		}
		n.onClose(unlock)
	}
	n.onClose(func() { n.err = n.store.Close() })
	if dir == "" {
		return nil
	}
	return n.store.Open(dir)
}

// Err returns, after Close, why some of the data may not have reached the disk.
func (n *Node) Err() error { return n.err }
