package session

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/access"
)

// RedisVersion is the version of Redis whose behaviour clients may count on.
const RedisVersion = "7.4.0"

func loginCommands() engine.Family {
	const flags = own | engine.Fast | engine.NoAuth
	return engine.Family{Name: "connection", Commands: []engine.Spec{
		{Name: "auth", Usage: "[username] password", Arity: -2, Flags: flags, Run: handler((*Session).auth)},
		{Name: "hello", Usage: "[protover [AUTH username password] [SETNAME name]]", Arity: -1, Flags: flags, Run: handler((*Session).hello)},
		{Name: "quit", Arity: -1, Flags: flags, Run: handler((*Session).quit)},
		{Name: "reset", Arity: 1, Flags: flags, Run: handler((*Session).reset)},
	}}
}

// Authenticated reports whether the client may run commands.
func (s *Session) Authenticated() bool { return !s.in(stranger) }

func (s *Session) login(tx *engine.Tx, user, password []byte) error {
	name := string(user)
	identity, err := s.hub.Access.LogIn(name, string(password), !s.options.Authenticated)
	if name != acl.Default {
		s.client.Need(s.hub.Access.Users.Needs())
	}
	if err != nil {
		s.logRefusal(s.hub.Access.FailedLogin(name))
		return err
	}
	s.becomeIn(tx, identity)
	s.set(stranger, false)
	return nil
}

func (s *Session) auth(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	user := []byte(acl.Default)
	switch {
	case len(args) > 3:
		return engine.ErrSyntax
	case len(args) == 3:
		user = args[1]
	case s.hub.settings.Get().Token == "" && !s.options.Authenticated && !access.IsMinted(string(args[1])):
		return engine.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := s.login(tx, user, args[len(args)-1]); err != nil {
		return err
	}
	return ok(out)
}

const errHelloNoAuth engine.Error = "NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
	"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time"

func (s *Session) hello(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	version := int64(s.options.Out.Protocol())
	if len(args) > 1 {
		if version, err = arg.IntOr(args[1], engine.Error("ERR Protocol version is not an integer or out of range")); err != nil {
			return err
		}
		if version != 2 && version != 3 {
			return engine.Error("NOPROTO unsupported protocol version")
		}
	}
	var credentials [][]byte
	name := s.labels.name
	for i := 2; i < len(args); i++ {
		switch {
		case arg.Is(args[i], "auth") && i+2 < len(args):
			credentials, i = args[i+1:i+3], i+2
		case arg.Is(args[i], "setname") && i+1 < len(args):
			if err := checkLabel("Client names", args[i+1]); err != nil {
				return err
			}
			name, i = string(args[i+1]), i+1
		default:
			return engine.Errorf("ERR Syntax error in HELLO option %s", engine.Quote(args[i]))
		}
	}
	if credentials != nil {
		if err := s.login(tx, credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if s.in(stranger) {
		return errHelloNoAuth
	}
	s.labels.name = name
	s.options.Door.SetProtocol(int(version))
	s.updateListening()
	s.greet(out)
	return nil
}

func (s *Session) greet(out engine.Reply) {
	out.Map(7)
	texts(out, "server", "redis", "version", RedisVersion, "proto")
	out.Int(int64(s.options.Out.Protocol()))
	texts(out, "id")
	out.Int(s.id)
	texts(out, "mode", s.hub.Mode(), "role", s.hub.role(), "modules")
	out.Array(0)
}

func (s *Session) quit(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	s.End()
	return ok(out)
}

func (s *Session) reset(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	s.discard()
	s.stopPushes()
	s.mute(muted|mutedOnce, false)
	s.options.Door.SetProtocol(2)
	tx.Select(0)
	s.become(s.options.Identity)
	s.modes, s.labels.name, s.client.NoTouch, s.client.ReadsMirrors = s.initialModes(), "", false, false
	out.Status("RESET")
	return nil
}

func (s *Session) initialModes() mode {
	if !s.options.Authenticated && s.hub.settings.Get().Token != "" {
		return stranger
	}
	return 0
}
