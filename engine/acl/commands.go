package acl

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

func (u *Users) family() engine.Family {
	const (
		asks     = engine.Local | engine.NoScript
		controls = engine.NoScript | engine.Admin | engine.Dangerous
	)
	lock := func(plan *engine.Plan, _ [][]byte) { u.Lock(plan, u.home) }
	return engine.Family{Name: "server", Commands: []engine.Spec{
		{Name: "acl|setuser", Usage: "username [rule ...]", Arity: -3, Flags: controls, Locks: lock, Run: u.setUser},
		{Name: "acl|deluser", Usage: "username [username ...]", Arity: -3, Flags: controls, Locks: lock, Run: u.delUser},
		{Name: "acl|getuser", Usage: "username", Arity: 3, Flags: asks | controls, Locks: lock, Run: u.getUser},
		{Name: "acl|list", Arity: 2, Flags: asks | controls, Locks: lock, Run: u.list},
		{Name: "acl|users", Arity: 2, Flags: asks | controls, Locks: lock, Run: u.list},
		{Name: "acl|dryrun", Usage: "username command [arg ...]", Arity: -4, Flags: asks | controls, Locks: lock, Run: u.dryRun},
		{Name: "acl|whoami", Arity: 2, Flags: asks, Run: whoAmI},
		{Name: "acl|cat", Usage: "[category]", Arity: -2, Flags: asks, Run: u.cat},
		{Name: "acl|genpass", Usage: "[bits]", Arity: -2, Flags: asks, Run: genPass},
		{Name: effectUser, Arity: 3, Flags: engine.Write | engine.Internal, Locks: lock, Run: u.replay},
	}}
}

// maxUsers bounds the table that each new link is sent.
const maxUsers = 10_000

func (u *Users) setUser(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	name, rules := string(args[2]), make([]string, len(args)-3)
	for i := range rules {
		rules[i] = string(args[3+i])
	}
	if err := CheckName(name); err != nil {
		return err
	}
	old := u.latest(name)
	if old == nil && u.count() >= maxUsers {
		return engine.Errorf("ERR a node may have at most %d users: mint tokens for more", maxUsers)
	}
	user, err := cmp.Or(old, &User{Name: name}).With(rules, u.catalog)
	if bad, found := errors.AsType[*RuleError](err); found {
		shown := args[3+bad.Index]
		if strings.ContainsAny(string(shown[:min(len(shown), 1)]), "<>#!") {
			shown = append(shown[:1:1], "..."...)
		}
		return engine.Errorf("ERR Error in ACL SETUSER modifier %s: %v", engine.Quote(shown), bad.Reason)
	}
	if err = u.change(tx, map[string][]string{name: user.Rules()}); err == nil {
		out.Status("OK")
	}
	return err
}

func (u *Users) count() int {
	u.mu.RLock()
	defer u.mu.RUnlock()
	count := len(u.byName)
	for name, a := range u.staged {
		count += int(engine.OneIf(a != nil) - engine.OneIf(u.byName[name] != nil))
	}
	return count
}

func (u *Users) delUser(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	gone := map[string][]string{}
	for _, name := range args[2:] {
		if string(name) == Default {
			return engine.Error("ERR The 'default' user cannot be removed")
		}
		if u.latest(string(name)) != nil {
			gone[string(name)] = nil
		}
	}
	err := u.change(tx, gone)
	if err == nil {
		out.Int(int64(len(gone)))
	}
	return err
}

// shown finds the default user too. The hash of the node's token is never shown.
func (u *Users) shown(name string) *User {
	if name != Default {
		return u.latest(name)
	}
	everything := []byte("*")
	return &User{enabled: true, all: true, channels: [][]byte{everything}, keys: []engine.KeyPattern{{Pattern: everything, Access: engine.Reads | engine.Writes}}}
}

func (u *Users) getUser(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	user := u.shown(string(args[2]))
	if user == nil {
		out.Null()
		return nil
	}
	out.Map(7)
	out.BulkString("flags")
	out.Set(len(user.flags()))
	texts(out, user.flags()...)
	out.BulkString("passwords")
	list(out, user.passwords)
	texts(out, "commands", strings.Join(user.commandRules(), " "), "keys", strings.Join(user.keyRules(), " "),
		"channels", strings.Join(user.channelRules(false), " "), "databases", user.spaceRule(), "selectors")
	out.Array(0)
	return nil
}

func (u *Users) list(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	all := u.all(u.staged)
	all[Default] = u.shown(Default).Rules()
	lines := slices.Sorted(maps.Keys(all))
	if tx.Command().Name == "acl|list" {
		for i, name := range lines {
			lines[i] = "user " + name + " " + strings.Join(all[name], " ")
		}
	}
	list(out, lines)
	return nil
}

// dryRun asks about the client's space, or the user's first if it cannot enter that.
func (u *Users) dryRun(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	name := string(args[2])
	user := u.shown(name)
	spec, err := u.engine.Commands().Resolve(args[3:])
	switch {
	case user == nil:
		return engine.Errorf("ERR User %s not found", engine.Quote(args[2]))
	case spec == nil:
		return engine.Errorf("ERR Command %s not found", engine.Quote(args[3]))
	case err != nil:
		return err
	}
	rights := user.Rights(engine.Identity{User: name}, u.catalog)
	switch denial := u.engine.Permit(rights, Home(rights, tx.Space().Index(), u.engine.Spaces()), &engine.Call{Spec: spec, Args: args[3:]}); {
	case denial == nil:
		out.Status("OK")
	case denial.Reason == "command":
		out.BulkString(strings.TrimPrefix(denial.Error(), "NOPERM "))
	default:
		out.BulkString("User " + name + " has no permissions to access the '" + denial.Object + "' " + denial.Reason)
	}
	return nil
}

// Home returns the space to be in: the current one, or if the rights keep out of that, their first.
func Home(rights *engine.Rights, current, spaces int) int {
	if rights.Enters(current) || len(rights.Spaces) == 0 || rights.Spaces[0] >= spaces {
		return current
	}
	return rights.Spaces[0]
}

// NameOf returns the name of the user whose rights they are.
func NameOf(rights *engine.Rights) string { return cmp.Or(rights.Who().User, Default) }

func whoAmI(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.BulkString(NameOf(tx.Client().Rights()))
	return nil
}

func (u *Users) cat(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) > 3 {
		return engine.ArityError("acl|cat")
	}
	if len(args) == 2 {
		list(out, u.catalog.categories())
		return nil
	}
	var names []string
	for _, spec := range u.catalog.Rows("@" + strings.ToLower(string(args[2]))) {
		names = append(names, spec.Name)
	}
	if names == nil {
		return engine.Errorf("ERR Unknown category %s", engine.Quote(args[2]))
	}
	list(out, names)
	return nil
}

func genPass(_ *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	const usualBits, maxBits = 256, 4096
	bits := int64(usualBits)
	if len(args) > 3 {
		return engine.ArityError("acl|genpass")
	} else if len(args) == 3 {
		if bits, err = arg.Int(args[2]); err != nil {
			return err
		}
	}
	if bits < 1 || bits > maxBits {
		return engine.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	random := make([]byte, (bits+7)/8)
	_, _ = rand.Read(random)
	out.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func texts(out engine.Reply, values ...string) {
	for _, value := range values {
		out.BulkString(value)
	}
}

func list(out engine.Reply, values []string) {
	out.Array(len(values))
	texts(out, values...)
}
