package host

import "runtime/debug"

const module = "github.com/brinkcache/brink"

// Version returns the version of Brink that the program was built with.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
