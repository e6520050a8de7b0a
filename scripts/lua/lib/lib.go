// Package lib gathers the libraries that Redis gives to scripts, apart from those built into package lua.
//
// Each follows Lua 5.1.5 or the module that Valkey bundles, error texts included. All of their
// work counts towards a run's limits, and no setting outlives the run that made it.
package lib

import (
	"time"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/bitlib"
	"github.com/brinkcache/brink/scripts/lua/lib/cjson"
	"github.com/brinkcache/brink/scripts/lua/lib/cmsgpack"
	"github.com/brinkcache/brink/scripts/lua/lib/strlib"
	"github.com/brinkcache/brink/scripts/lua/lib/structlib"
	"github.com/brinkcache/brink/scripts/lua/lib/tablelib"
)

// All returns string, table, bit, cjson, cmsgpack, struct and os, for lua.Config.Libraries.
func All() []lua.Library {
	return []lua.Library{
		strlib.Library(),
		tablelib.Library(),
		bitlib.Library(),
		cjson.Library(),
		cmsgpack.Library(),
		structlib.Library(),
		osLibrary(),
	}
}

// osLibrary has only clock. It counts elapsed seconds, since the process's CPU time
// would include the work of other cores.
func osLibrary() lua.Library {
	start := time.Now()
	return lua.Library{Name: "os", Functions: map[string]lua.Function{
		"clock": func(s *lua.State) int { return s.Return(lua.Number(time.Since(start).Seconds())) },
	}}
}
