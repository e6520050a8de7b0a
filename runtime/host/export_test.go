package host

import "github.com/brinkcache/brink/engine"

func (n *Node) ChangeLog() *engine.Log { return n.engine.Log() }
