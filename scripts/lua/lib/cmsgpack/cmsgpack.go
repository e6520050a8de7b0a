// Package cmsgpack is the cmsgpack library, known as lua-cmsgpack 0.4.0.
// Like the original, it knows MessagePack's str but neither bin nor ext.
package cmsgpack

import "github.com/brinkcache/brink/scripts/lua"

// valueFuel is the cost of packing or unpacking one value, apart from the bytes of a string.
const valueFuel = 20

// Library returns the library named cmsgpack.
func Library() lua.Library {
	return lua.Library{
		Name: "cmsgpack",
		Functions: map[string]lua.Function{
			"pack":         pack,
			"unpack":       func(s *lua.State) int { return unpack(s, 0, 0) },
			"unpack_one":   func(s *lua.State) int { return unpack(s, 1, s.OptInt(2, 0)) },
			"unpack_limit": func(s *lua.State) int { return unpack(s, s.CheckInt(2), s.OptInt(3, 0)) },
		},
		Strings: map[string]string{"_NAME": "cmsgpack", "_VERSION": "lua-cmsgpack 0.4.0"},
	}
}
