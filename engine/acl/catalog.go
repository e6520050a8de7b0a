package acl

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinkcache/brink/engine"
)

// exceptions are the commands whose categories do not follow from their rows.
var exceptions = map[string]string{
	"eval_ro":    "@slow @scripting",
	"evalsha_ro": "@slow @scripting",
	"fcall_ro":   "@slow @scripting",
	"sort":       "@write @set @sortedset @list @slow @dangerous",
	"sort_ro":    "@read @set @sortedset @list @slow @dangerous",
	"monitor":    "@admin @slow @dangerous",
	"role":       "@admin @fast @dangerous",
	"lastsave":   "@admin @fast @dangerous",
	"time":       "@fast",
	"asking":     "@fast @connection",
	"readonly":   "@fast @connection",
	"readwrite":  "@fast @connection",
	"wait":       "@slow @blocking @connection",
	"waitaof":    "@slow @blocking @connection",
}

// Categories returns Redis's ACL categories, which follow from a row's flags and family.
func Categories(spec *engine.Spec) (names []string) {
	if names, found := exceptions[spec.Name]; found {
		return strings.Fields(names)
	}
	add := func(name string, holds bool) {
		if holds {
			names = append(names, name)
		}
	}
	has := func(flags engine.Flags) bool { return spec.Flags&flags != 0 }
	add("@keyspace", spec.Family == "generic")
	add("@read", has(engine.ReadOnly))
	add("@write", has(engine.Write))
	switch spec.Family {
	case "server", "cluster", "generic":
	case "sorted-set":
		names = append(names, "@sortedset")
	case "transactions":
		names = append(names, "@transaction")
	default:
		names = append(names, "@"+spec.Family)
	}
	add("@connection", strings.HasPrefix(spec.Name, "command"))
	add("@admin", has(engine.Admin))
	add("@fast", has(engine.Fast))
	add("@slow", !has(engine.Fast))
	add("@blocking", has(engine.Blocking))
	add("@dangerous", has(engine.Dangerous|engine.Admin))
	return names
}

// A Catalog finds the rows that a rule names. It is safe for concurrent use.
type Catalog struct {
	byName func() map[string][]*engine.Spec
}

// NewCatalog returns the catalog of a command table, which must be complete by its first use.
func NewCatalog(commands *engine.Commands) *Catalog {
	return &Catalog{sync.OnceValue(func() map[string][]*engine.Spec {
		byName := map[string][]*engine.Spec{}
		for _, command := range commands.All() {
			for _, spec := range append([]*engine.Spec{command}, command.Subcommands...) {
				for _, name := range slices.Compact(append(Categories(spec), "@all", command.Name, spec.Name)) {
					byName[name] = append(byName[name], spec)
				}
			}
		}
		return byName
	})}
}

// Rows returns those of a "@category", a "command" or a "command|subcommand", named in lower case.
func (c *Catalog) Rows(name string) []*engine.Spec { return c.byName()[name] }

func (c *Catalog) categories() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(c.byName())) {
		if category, found := strings.CutPrefix(name, "@"); found && category != "all" {
			names = append(names, category)
		}
	}
	return names
}
