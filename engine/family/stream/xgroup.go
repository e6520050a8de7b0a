package stream

import (
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// afterSubcommand is where XGROUP and XINFO have their key.
var afterSubcommand = engine.KeyRange{First: 2, Last: 2, Step: 1}

var groupCommands = []engine.Spec{
	{Name: "xgroup|create", Usage: "key group id|$ [MKSTREAM] [ENTRIESREAD count]", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: afterSubcommand, Run: createGroup},
	{Name: "xgroup|setid", Usage: "key group id|$ [ENTRIESREAD count]", Arity: -5, Flags: engine.Write, Keys: afterSubcommand, Run: setGroupID},
	{Name: "xgroup|destroy", Usage: "key group", Arity: 4, Flags: engine.Write, Keys: afterSubcommand, Run: destroyGroup},
	{Name: "xgroup|createconsumer", Usage: "key group consumer", Arity: 5, Flags: engine.Write | engine.DenyOOM, Keys: afterSubcommand, Run: createConsumer},
	{Name: "xgroup|delconsumer", Usage: "key group consumer", Arity: 5, Flags: engine.Write, Keys: afterSubcommand, Run: deleteConsumer},
}

const (
	errGroupNeedsKey engine.Error = "ERR The XGROUP subcommand requires the key to exist. " +
		"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."
	errBusyGroup engine.Error = "BUSYGROUP Consumer Group name already exists"
)

func subcommandError(args [][]byte) error {
	return engine.Errorf("ERR unknown subcommand or wrong number of arguments for %s. Try %s HELP.", engine.Quote(args[1]), strings.ToUpper(string(args[0])))
}

// openExisting opens the key of a subcommand, which fails with ifMissing if there is no stream.
func openExisting(tx *engine.Tx, key []byte, ifMissing error) (store, error) {
	s, err := open(tx, key)
	if err == nil && s.missing() {
		err = ifMissing
	}
	return s, err
}

// openSubcommandGroup opens the key and group that follow a subcommand.
func openSubcommandGroup(tx *engine.Tx, args [][]byte, ifMissing error) (s store, g *group, err error) {
	s, err = openExisting(tx, args[2], ifMissing)
	if g = s.group(args[3]); err == nil && g == nil {
		err = engine.Errorf("NOGROUP No such consumer group %s for key name %s", engine.Quote(args[3]), engine.Quote(args[2]))
	}
	return s, g, err
}

// parseGroupOptions reads what follows the ID in XGROUP CREATE and SETID.
func parseGroupOptions(args [][]byte, creating bool) (read int64, makeStream bool, err error) {
	read = unknown
	for options := args[5:]; err == nil && len(options) > 0; options = options[1:] {
		switch {
		case creating && arg.Is(options[0], "mkstream"):
			makeStream = true
		case len(options) > 1 && arg.Is(options[0], "entriesread"):
			options = options[1:]
			if read, err = arg.Int(options[0]); read < unknown {
				err = engine.Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = subcommandError(args)
		}
	}
	return read, makeStream, err
}

func createGroup(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	read, makeStream, err := parseGroupOptions(args, true)
	if err != nil {
		return err
	}
	s, err := open(tx, args[2])
	p := progress{read: read}
	switch {
	case err != nil:
	case s.missing() && !makeStream:
		err = errGroupNeedsKey
	case len(args) > 8:
		err = subcommandError(args)
	case string(args[4]) != "$":
		p.delivered, err = ParseID(args[4])
	case !s.missing():
		p.delivered = s.last
	}
	if err != nil {
		return err
	}
	if s.group(args[3]) != nil {
		return errBusyGroup
	}
	s.orNew().createGroup(args[3], p)
	s.notify("xgroup-create")
	out.Status("OK")
	return nil
}

func setGroupID(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	read, _, err := parseGroupOptions(args, false)
	if err != nil {
		return err
	}
	s, g, err := openSubcommandGroup(tx, args, errGroupNeedsKey)
	p := progress{read: read}
	switch {
	case err != nil:
	case len(args) > 7:
		err = subcommandError(args)
	case string(args[4]) == "$":
		p.delivered = s.last
	default:
		p.delivered, err = parseBound(args[4], 0)
	}
	if err != nil {
		return err
	}
	s.setProgress(g, p)
	s.notify("xgroup-setid")
	out.Status("OK")
	return nil
}

func destroyGroup(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := openExisting(tx, args[2], errGroupNeedsKey)
	if err != nil {
		return err
	}
	var destroyed int64
	if g := s.group(args[3]); g != nil {
		s.destroyGroup(g)
		s.notify("xgroup-destroy")
		destroyed++
	}
	out.Int(destroyed)
	return nil
}

func createConsumer(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, g, err := openSubcommandGroup(tx, args, errGroupNeedsKey)
	if err != nil {
		return err
	}
	var created int64
	if g.consumers[string(args[4])] == nil {
		s.visit(g, args[4])
		created++
	}
	out.Int(created)
	return nil
}

func deleteConsumer(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, g, err := openSubcommandGroup(tx, args, errGroupNeedsKey)
	if err != nil {
		return err
	}
	var pending int
	if c := g.consumers[string(args[4])]; c != nil {
		pending = c.pending.len
		s.deleteConsumer(g, c)
		s.notify("xgroup-delconsumer")
	}
	out.Int(int64(pending))
	return nil
}
