package engine

import (
	"bytes"
	"math/big"
	"slices"
	"strconv"

	"github.com/brinkcache/brink/engine/glob"
)

// An Identity says on whose behalf commands run. The zero value is the holder
// of the node's own token, who may do anything.
type Identity struct {
	User string
	// Rules and Expires, in Unix seconds, are set if a minted token stands for the user.
	Rules   string
	Expires int64
}

// Access is what is done to a key.
type Access uint8

// The kinds of access.
const (
	Reads Access = 1 << iota
	Writes
)

// A KeyPattern grants access to the keys that match a glob pattern.
type KeyPattern struct {
	Pattern []byte
	Access  Access
}

// Rights say what an identity may do. They must not change once a client has
// them. A nil *Rights allows everything, and a zero one nothing.
type Rights struct {
	Identity
	Keys      []KeyPattern
	Channels  [][]byte
	Spaces    []int
	AllSpaces bool
	// Revoked, if set, is why the identity is no longer good for anything.
	Revoked Error

	commands big.Int // a bit for each row
}

// Allow grants or denies one row. A subcommand is a row of its own.
func (r *Rights) Allow(spec *Spec, allowed bool) {
	r.commands.SetBit(&r.commands, spec.id, uint(OneIf(allowed)))
}

// Rights returns what the client may do. Any goroutine may call it.
func (c *Client) Rights() *Rights { return c.rights.Load() }

// SetRights changes what the client may do. Any goroutine may call it.
func (c *Client) SetRights(rights *Rights) { c.rights.Store(rights) }

// Who returns whose rights they are.
func (r *Rights) Who() Identity {
	if r == nil {
		return Identity{}
	}
	return r.Identity
}

// Enters reports whether a space may be used.
func (r *Rights) Enters(space int) bool {
	return r == nil || r.AllSpaces || slices.Contains(r.Spaces, space)
}

// Sees reports whether a key may be read, and so whether its name may be shown.
func (r *Rights) Sees(space int, key []byte) bool {
	return r == nil || r.Enters(space) && r.grants(key, Reads)
}

// grants takes no access to mean that either kind will do.
func (r *Rights) grants(key []byte, needed Access) bool {
	for _, p := range r.Keys {
		if (needed == 0 || p.Access&needed != 0) && glob.Match(p.Pattern, key) {
			if needed &^= p.Access; needed == 0 {
				return true
			}
		}
	}
	return false
}

func (r *Rights) grantsAll(needed Access) bool {
	return slices.ContainsFunc(r.Keys, func(p KeyPattern) bool { return string(p.Pattern) == "*" && p.Access&needed == needed })
}

// Uses reports whether a channel may be used. One for keyspace events also needs the space and key that it names.
func (r *Rights) Uses(channel []byte) bool {
	if r == nil {
		return true
	}
	if space, key, found := cutEventChannel(channel, "__keyspace@"); found && !r.Sees(space, key) {
		return false
	}
	if space, _, found := cutEventChannel(channel, "__keyevent@"); found && !r.Enters(space) {
		return false
	}
	return slices.ContainsFunc(r.Channels, func(pattern []byte) bool { return glob.Match(pattern, channel) })
}

// Hears reports whether a message may be delivered. A keyspace event needs the right to read its key.
func (r *Rights) Hears(channel, payload []byte) bool {
	if r == nil {
		return true
	}
	space, _, namesKey := cutEventChannel(channel, "__keyevent@")
	return r.Uses(channel) && (!namesKey || r.Sees(space, payload))
}

// usesPattern does not try to tell whether one pattern contains another.
func (r *Rights) usesPattern(pattern []byte) bool {
	return slices.ContainsFunc(r.Channels, func(own []byte) bool { return string(own) == "*" || bytes.Equal(own, pattern) })
}

func cutEventChannel(channel []byte, prefix string) (space int, rest []byte, found bool) {
	if rest, found = bytes.CutPrefix(channel, []byte(prefix)); !found {
		return 0, nil, false
	}
	digits, rest, found := bytes.Cut(rest, []byte("__:"))
	space, err := strconv.Atoi(string(digits))
	return space, rest, found && err == nil
}
