package admin

import (
	"bytes"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/glob"
)

func commandCommands() []engine.Spec {
	return []engine.Spec{
		{Name: "command", Arity: -1, Flags: engine.Local, Run: commandInfo},
		{Name: "command|count", Arity: 2, Flags: engine.Local, Run: commandCount},
		{Name: "command|info", Usage: "[name ...]", Arity: -2, Flags: engine.Local, Run: commandInfo},
		{Name: "command|docs", Usage: "[name ...]", Arity: -2, Flags: engine.Local, Run: commandDocs},
		{Name: "command|list", Usage: "[FILTERBY MODULE name|ACLCAT category|PATTERN pattern]", Arity: -2, Flags: engine.Local, Run: commandList},
		{Name: "command|getkeys", Usage: "command [arg ...]", Arity: -3, Flags: engine.Local, Run: commandKeys},
		{Name: "command|getkeysandflags", Usage: "command [arg ...]", Arity: -3, Flags: engine.Local, Run: commandKeys},
	}
}

// allRows returns the commands and their subcommands.
func allRows(e *engine.Engine) (rows []*engine.Spec) {
	for _, spec := range e.Commands().All() {
		rows = append(append(rows, spec), spec.Subcommands...)
	}
	return rows
}

// named returns the rows that the arguments after a subcommand name, or all
// if there are none. An unknown name gives nil.
func named(tx *engine.Tx, args [][]byte) []*engine.Spec {
	commands := tx.Engine().Commands()
	if len(args) <= 2 {
		return commands.All()
	}
	specs := make([]*engine.Spec, len(args)-2)
	for i, full := range args[2:] {
		name, subcommand, nested := bytes.Cut(full, []byte("|"))
		if specs[i] = commands.Lookup(name); nested && specs[i] != nil {
			specs[i] = specs[i].Subcommand(subcommand)
		}
	}
	return specs
}

func commandCount(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(int64(len(tx.Engine().Commands().All())))
	return nil
}

func commandInfo(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	describeAll(out, named(tx, args))
	return nil
}

func commandDocs(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	document(out, slices.DeleteFunc(named(tx, args), func(spec *engine.Spec) bool { return spec == nil }))
	return nil
}

func document(out engine.Reply, specs []*engine.Spec) {
	out.Map(len(specs))
	for _, spec := range specs {
		out.BulkString(spec.Name)
		out.Map(2 + min(len(spec.Subcommands), 1))
		syntax := strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(spec.Name, "|", " ")) + " " + spec.Usage)
		texts(out, "summary", syntax, "group", spec.Family)
		if len(spec.Subcommands) > 0 {
			texts(out, "subcommands")
			document(out, spec.Subcommands)
		}
	}
}

func commandList(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var passes func(*engine.Spec) bool
	switch {
	case len(args) == 2:
		passes = func(*engine.Spec) bool { return true }
	case len(args) != 5 || !arg.Is(args[2], "filterby"):
		return engine.ErrSyntax
	case arg.Is(args[3], "module"):
		passes = func(*engine.Spec) bool { return false }
	case arg.Is(args[3], "aclcat"):
		passes = func(spec *engine.Spec) bool {
			return slices.Contains(acl.Categories(spec), "@"+strings.ToLower(string(args[4])))
		}
	case arg.Is(args[3], "pattern"):
		passes = func(spec *engine.Spec) bool { return glob.Match(bytes.ToLower(args[4]), []byte(spec.Name)) }
	default:
		return engine.ErrSyntax
	}
	rows := slices.DeleteFunc(allRows(tx.Engine()), func(spec *engine.Spec) bool { return !passes(spec) })
	out.Array(len(rows))
	for _, spec := range rows {
		out.BulkString(spec.Name)
	}
	return nil
}

func commandKeys(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	withFlags, args := arg.Is(args[1], "getkeysandflags"), args[2:]
	spec, err := tx.Engine().Commands().Resolve(args)
	switch {
	case spec == nil:
		return engine.Error("ERR Invalid command specified")
	case spec.Keys.Step == 0 && spec.FindKeys == nil:
		return engine.Error("ERR The command has no key arguments")
	case err != nil:
		return engine.Error("ERR Invalid number of arguments specified for command")
	}
	positions := spec.KeyPositions(nil, args)
	if len(positions) == 0 && spec.Flags&engine.OwnLocks == 0 { // Only a script may have none.
		return engine.Error("ERR Invalid arguments specified for command")
	}
	out.Array(len(positions))
	for _, i := range positions {
		if withFlags {
			out.Array(2)
		}
		if out.Bulk(args[i]); withFlags {
			statuses(out, keyFlags(spec))
		}
	}
	return nil
}
