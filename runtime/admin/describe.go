package admin

import (
	"cmp"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

// describeAll writes rows of the command table as COMMAND INFO does. A nil one is unknown.
func describeAll(out engine.Reply, specs []*engine.Spec) {
	out.Array(len(specs))
	for _, spec := range specs {
		if spec == nil {
			out.Null()
			continue
		}
		out.Array(10)
		out.BulkString(spec.Name)
		out.Int(int64(spec.Arity))
		statuses(out, flagNames(spec))
		keys := cmp.Or(spec.Keys, spec.ShardChannels)
		out.Int(int64(keys.First))
		out.Int(int64(keys.Last))
		out.Int(int64(keys.Step))
		statuses(out, acl.Categories(spec))
		out.Set(0) // tips
		describeKeys(out, spec, keys)
		describeAll(out, spec.Subcommands)
	}
}

type flagName struct {
	flag engine.Flags
	name string
}

func namesOf(flags engine.Flags, known ...flagName) (names []string) {
	for _, k := range known {
		if flags&k.flag != 0 {
			names = append(names, k.name)
		}
	}
	return names
}

func flagNames(spec *engine.Spec) []string {
	names := namesOf(spec.Flags, []flagName{
		{engine.Write, "write"}, {engine.ReadOnly, "readonly"}, {engine.DenyOOM, "denyoom"}, {engine.Admin, "admin"},
		{engine.PubSub, "pubsub"}, {engine.NoScript, "noscript"}, {engine.Blocking, "blocking"}, {engine.Fast, "fast"},
		{engine.NoAuth, "no_auth"}, {engine.NoMulti, "no_multi"},
	}...)
	if spec.FindKeys != nil {
		names = append(names, "movablekeys")
	}
	return names
}

// keyFlags says the most that a command may do to any of its keys.
func keyFlags(spec *engine.Spec) []string {
	if spec.ShardChannels.Step > 0 {
		return []string{"not_key"}
	}
	if spec.Flags&engine.ReadOnly != 0 {
		return []string{"RO", "access"}
	}
	return []string{"RW", "access", "update"}
}

// describeKeys writes a command's key specifications. Keys that only FindKeys
// can find are of the type unknown, which sends clients to COMMAND GETKEYS.
func describeKeys(out engine.Reply, spec *engine.Spec, keys engine.KeyRange) {
	out.Set(int(engine.OneIf(keys.Step > 0) + engine.OneIf(spec.FindKeys != nil)))
	if keys.Step > 0 {
		last := keys.Last
		if last >= 0 {
			last -= keys.First
		}
		startKeySpec(out, spec)
		describeSearch(out, "begin_search", "index", parameter{"index", keys.First})
		describeSearch(out, "find_keys", "range", parameter{"lastkey", last}, parameter{"keystep", keys.Step}, parameter{"limit", 0})
	}
	if spec.FindKeys != nil {
		startKeySpec(out, spec)
		describeSearch(out, "begin_search", "unknown")
		describeSearch(out, "find_keys", "unknown")
	}
}

func startKeySpec(out engine.Reply, spec *engine.Spec) {
	out.Map(3)
	texts(out, "flags")
	statuses(out, keyFlags(spec))
}

type parameter struct {
	name  string
	value int
}

func describeSearch(out engine.Reply, step, method string, parameters ...parameter) {
	texts(out, step)
	out.Map(2)
	texts(out, "type", method, "spec")
	out.Map(len(parameters))
	for _, p := range parameters {
		texts(out, p.name)
		out.Int(int64(p.value))
	}
}

func texts(out engine.Reply, values ...string) {
	for _, value := range values {
		out.BulkString(value)
	}
}

func statuses(out engine.Reply, values []string) {
	out.Set(len(values))
	for _, value := range values {
		out.Status(value)
	}
}
