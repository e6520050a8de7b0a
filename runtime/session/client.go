package session

import (
	"context"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

func clientCommands() engine.Family {
	const admin = own | engine.Admin | engine.Dangerous
	return engine.Family{Name: "connection", Commands: []engine.Spec{
		{Name: "client|id", Arity: 2, Flags: own, Run: handler((*Session).clientID)},
		{Name: "client|info", Arity: 2, Flags: own, Run: handler((*Session).clientInfo)},
		{Name: "client|getname", Arity: 2, Flags: own, Run: handler((*Session).getName)},
		{Name: "client|setname", Usage: "name", Arity: 3, Flags: own, Run: handler((*Session).setName)},
		{Name: "client|setinfo", Usage: "LIB-NAME|LIB-VER value", Arity: 4, Flags: own, Run: handler((*Session).setInfo)},
		{Name: "client|capa", Usage: "capability [capability ...]", Arity: -3, Flags: own, Run: handler((*Session).capabilities)},
		{Name: "client|reply", Usage: "ON|OFF|SKIP", Arity: 3, Flags: own | engine.NoMulti, Run: handler((*Session).clientReply)},
		{Name: "client|no-touch", Usage: "ON|OFF", Arity: 3, Flags: own, Run: toggle(noTouch)},
		{Name: "client|no-evict", Usage: "ON|OFF", Arity: 3, Flags: admin, Run: toggle(noEvict)},
		{Name: "client|list", Usage: filterUsage, Arity: -2, Flags: admin, Run: handler((*Session).clientList)},
		{Name: "client|kill", Usage: "ip:port | " + filterUsage, Arity: -3, Flags: admin, Run: handler((*Session).clientKill)},
		{Name: "client|unblock", Usage: "id [TIMEOUT|ERROR]", Arity: -3, Flags: admin, Run: handler((*Session).clientUnblock)},
		{Name: "client|pause", Usage: "milliseconds [WRITE|ALL]", Arity: -3, Flags: admin, Run: handler((*Session).clientPause)},
		{Name: "client|unpause", Arity: 2, Flags: admin, Run: handler((*Session).clientUnpause)},
		{Name: "monitor", Arity: 1, Flags: admin, Run: handler((*Session).monitor)},
	}}
}

func (s *Session) clientID(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(s.id)
	return nil
}

// labels are what a client has said about itself.
type labels struct{ name, library, libraryVersion, capabilities string }

// checkLabel keeps a client's own words from breaking the lines of CLIENT LIST.
func checkLabel(what string, label []byte) error {
	if slices.ContainsFunc(label, func(c byte) bool { return c <= ' ' || c > '~' }) {
		return engine.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}

func (s *Session) getName(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if s.labels.name == "" {
		out.Null()
	} else {
		out.BulkString(s.labels.name)
	}
	return nil
}

func (s *Session) setName(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if err := checkLabel("Client names", args[2]); err != nil {
		return err
	}
	s.labels.name = string(args[2])
	return ok(out)
}

func (s *Session) setInfo(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	label := &s.labels.library
	if arg.Is(args[2], "lib-ver") {
		label = &s.labels.libraryVersion
	} else if !arg.Is(args[2], "lib-name") {
		return engine.Errorf("ERR Unrecognized option %s", engine.Quote(args[2]))
	}
	if err := checkLabel(string(args[2]), args[3]); err != nil {
		return err
	}
	*label = string(args[3])
	return ok(out)
}

func (s *Session) capabilities(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if slices.ContainsFunc(args[2:], func(word []byte) bool { return arg.Is(word, "redirect") }) {
		s.labels.capabilities = "r"
	}
	return ok(out)
}

func (s *Session) clientReply(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	switch {
	case arg.Is(args[2], "on"):
		s.mute(muted|mutedOnce, false)
	case arg.Is(args[2], "off"):
		s.mute(muted, true)
	case arg.Is(args[2], "skip"):
		s.mute(mutedOnce, true)
	default:
		return engine.ErrSyntax
	}
	return ok(out)
}

func (s *Session) mute(m mode, on bool) {
	s.set(m, on)
	if s.out.Reply = s.options.Out; s.in(muted | mutedOnce) {
		s.out.Reply = engine.Discard
	}
}

// expireModes ends the modes that last for one command, after that command. spec is nil if it was unknown.
func (s *Session) expireModes(spec *engine.Spec) {
	name := ""
	if spec != nil {
		name = spec.Name
	}
	if name != "client|reply" {
		s.mute(mutedOnce, false)
	}
	if !s.in(queueing) && !strings.HasPrefix(name, "client|") {
		s.chooseCaching(false)
	}
}

func toggle(m mode) engine.Handler {
	return handler(func(s *Session, _ *engine.Tx, args [][]byte, out engine.Reply) error {
		on := arg.Is(args[2], "on")
		if !on && !arg.Is(args[2], "off") {
			return engine.ErrSyntax
		}
		s.set(m, on)
		s.client.NoTouch = s.in(noTouch)
		return ok(out)
	})
}

func (s *Session) clientInfo(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	s.publish()
	out.Verbatim("txt", s.observe().appendLine(nil))
	return nil
}

func (s *Session) clientList(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	matches, err := s.choose(args[2:], false)
	if err != nil {
		return err
	}
	var lines []byte
	for _, match := range matches {
		lines = match.appendLine(lines)
	}
	out.Verbatim("txt", lines)
	return nil
}

func (s *Session) clientKill(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	filters, byAddress := args[2:], len(args) == 3
	if byAddress {
		filters = [][]byte{[]byte("addr"), args[2]}
	}
	matches, err := s.choose(filters, !byAddress)
	if err != nil {
		return err
	}
	for _, match := range matches {
		if match.session == s {
			s.End() // It still gets this reply.
		} else {
			match.session.Kill(context.Canceled)
		}
	}
	switch {
	case !byAddress:
		out.Int(int64(len(matches)))
		return nil
	case len(matches) == 0:
		return engine.Error("ERR No such client")
	}
	return ok(out)
}

func (s *Session) clientUnblock(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	order := unblockWithTimeout
	switch {
	case len(args) > 4:
		return engine.ErrSyntax
	case len(args) == 3, arg.Is(args[3], "timeout"):
	case arg.Is(args[3], "error"):
		order = unblockWithError
	default:
		return engine.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	target := s.hub.find(id)
	unblocked := target != nil && target.blocking.CompareAndSwap(blocked, order)
	if unblocked {
		target.Wake()
	}
	out.Int(engine.OneIf(unblocked))
	return nil
}
