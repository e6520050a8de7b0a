// Package family lists the engine's commands, which live in the packages below it.
package family

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/basic"
	"github.com/brinkcache/brink/engine/family/bitmap"
	"github.com/brinkcache/brink/engine/family/geo"
	"github.com/brinkcache/brink/engine/family/hash"
	"github.com/brinkcache/brink/engine/family/hll"
	"github.com/brinkcache/brink/engine/family/keyspace"
	"github.com/brinkcache/brink/engine/family/list"
	"github.com/brinkcache/brink/engine/family/set"
	"github.com/brinkcache/brink/engine/family/sorting"
	"github.com/brinkcache/brink/engine/family/str"
	"github.com/brinkcache/brink/engine/family/stream"
	"github.com/brinkcache/brink/engine/family/zset"
)

// All returns every family of commands that needs nothing but an engine.
func All() []engine.Family {
	return []engine.Family{
		keyspace.Family(),
		basic.Family(),
		str.Family(),
		bitmap.Family(),
		geo.Family(),
		hash.Family(),
		hll.Family(),
		list.Family(),
		set.Family(),
		sorting.Family(),
		stream.Family(),
		zset.Family(),
	}
}
