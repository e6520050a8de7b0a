// Package acl reads Redis's ACL rules, keeps a node's users, and turns them
// into the engine.Rights that the permission check applies.
package acl

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinkcache/brink/engine"
)

// Default is the user that the node's own token stands for. No rule changes it.
const Default = "default"

// A User is what a list of rules amounts to. It never changes.
type User struct {
	Name      string
	enabled   bool
	noPass    bool
	passwords []string // SHA-256, in hexadecimal
	keys      []engine.KeyPattern
	channels  [][]byte
	bound     bool // to spaces
	spaces    []int
	all       bool     // whether commands start from +@all
	commands  []string // later ones win
}

// A RuleError says which rule is wrong.
type RuleError struct {
	Index  int
	Reason error
}

// Error does not repeat the rule, which may be a mistyped password.
func (e *RuleError) Error() string { return fmt.Sprintf("rule %d: %v", e.Index+1, e.Reason) }

const (
	// maxRules bounds the work that one user's patterns add to each of its commands.
	maxRules = 4096
	// maxNameBytes keeps a name fit for an error message.
	maxNameBytes = 256
)

// ErrDefault refuses a change to the default user.
var ErrDefault = errors.New("the default user is whoever holds the node's token, and has all rights: set token to protect it, and give clients other users")

// CheckName returns why a user or a minted token cannot have a name.
func CheckName(name string) error {
	switch {
	case name == Default:
		return ErrDefault
	case name == "" || len(name) > maxNameBytes || !isWord(name):
		return fmt.Errorf("Usernames can't contain spaces or null characters, and have 1 to %d bytes", maxNameBytes)
	}
	return nil
}

func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
}

// With returns the user with more rules applied. Unless commands is nil, the commands that they name must be in it.
func (u User) With(rules []string, commands *Catalog) (*User, error) {
	u.passwords, u.keys, u.channels, u.commands = slices.Clone(u.passwords), slices.Clone(u.keys), slices.Clone(u.channels), slices.Clone(u.commands)
	for i, rule := range rules {
		err := u.apply(rule, commands)
		if len(u.passwords)+len(u.keys)+len(u.channels)+len(u.commands)+len(u.spaces) > maxRules {
			err = fmt.Errorf("a user may have at most %d rules", maxRules)
		}
		if err != nil {
			return nil, &RuleError{i, err}
		}
	}
	return &u, nil
}

var (
	errSyntax   = errors.New("Syntax error")
	errSelector = errors.New("selectors are not supported: make a user for each")
	errNoSuch   = errors.New("The password you are trying to remove from the user does not exist")
	errBadHash  = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errUnknown  = errors.New("Unknown command or category name in ACL")
)

var synonyms = map[string]string{"allkeys": "~*", "allchannels": "&*", "allcommands": "+@all", "nocommands": "-@all"}

func (u *User) apply(rule string, commands *Catalog) error {
	switch word := strings.ToLower(rule); word {
	case "on", "off":
		u.enabled = word == "on"
	case "nopass", "resetpass":
		u.noPass, u.passwords = word == "nopass", nil
	case "resetkeys":
		u.keys = nil
	case "resetchannels":
		u.channels = nil
	case "alldbs", "resetdbs":
		u.bound, u.spaces = word == "resetdbs", nil
	case "+@all", "-@all":
		u.all, u.commands = word == "+@all", nil
	case "reset":
		*u = User{Name: u.Name}
	case "allkeys", "allchannels", "allcommands", "nocommands":
		return u.apply(synonyms[word], commands)
	case "", "sanitize-payload", "skip-sanitize-payload", "clearselectors": // Payloads are always checked.
	default:
		return u.applyValue(rule, commands)
	}
	return nil
}

func (u *User) applyValue(rule string, commands *Catalog) error {
	switch sign, value := rule[0], rule[1:]; {
	case sign == '>' || sign == '<':
		return u.setPassword(digest(value), sign == '>')
	case sign == '#' || sign == '!':
		return u.setPassword(value, sign == '#')
	case sign == '(':
		return errSelector
	case !isWord(rule):
	case sign == '~':
		u.addKeys(value, engine.Reads|engine.Writes)
		return nil
	case sign == '%':
		letters, pattern, found := strings.Cut(value, "~")
		if access := accessByLetters[strings.ToUpper(letters)]; found && access != 0 {
			u.addKeys(pattern, access)
			return nil
		}
	case sign == '&':
		if !slices.ContainsFunc(u.channels, func(old []byte) bool { return string(old) == value }) {
			u.channels = append(u.channels, []byte(value))
		}
		return nil
	case sign == '+' || sign == '-':
		name := strings.ToLower(value)
		if commands != nil && commands.Rows(name) == nil {
			return errUnknown
		}
		u.commands = append(slices.DeleteFunc(u.commands, func(old string) bool { return old[1:] == name }), rule[:1]+name)
		return nil
	case strings.HasPrefix(strings.ToLower(rule), "db="):
		return u.bind(rule[len("db="):])
	}
	return errSyntax
}

var accessByLetters = map[string]engine.Access{"R": engine.Reads, "W": engine.Writes, "RW": engine.Reads | engine.Writes, "WR": engine.Reads | engine.Writes}

func (u *User) addKeys(pattern string, access engine.Access) {
	if i := slices.IndexFunc(u.keys, func(old engine.KeyPattern) bool { return string(old.Pattern) == pattern }); i >= 0 {
		u.keys[i].Access |= access
	} else {
		u.keys = append(u.keys, engine.KeyPattern{Pattern: []byte(pattern), Access: access})
	}
}

func (u *User) bind(list string) error {
	u.bound, u.spaces = true, nil
	for text := range strings.SplitSeq(list, ",") {
		space, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return errors.New("db= takes the numbers of spaces, separated by commas")
		}
		u.spaces = append(u.spaces, int(space))
	}
	slices.Sort(u.spaces)
	u.spaces = slices.Compact(u.spaces)
	return nil
}

func digest(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

func (u *User) setPassword(hash string, add bool) error {
	switch i := slices.Index(u.passwords, hash); {
	case len(hash) != 2*sha256.Size || strings.Trim(hash, "0123456789abcdef") != "":
		return errBadHash
	case add && i < 0:
		u.noPass, u.passwords = false, append(u.passwords, hash)
	case !add && i < 0:
		return errNoSuch
	case !add:
		u.passwords = slices.Delete(u.passwords, i, i+1)
	}
	return nil
}

// Accepts reports whether the user, which may be nil, can log in with a password.
// The time that it takes tells nothing of the passwords.
func (u *User) Accepts(password string, allowNoPass bool) bool {
	presented, matches := []byte(digest(password)), 0
	if u == nil {
		return false
	}
	for _, hash := range u.passwords {
		matches |= subtle.ConstantTimeCompare(presented, []byte(hash))
	}
	return u.enabled && (matches == 1 || u.noPass && allowNoPass)
}

// CanLogIn reports whether any rule was about logging in.
func (u *User) CanLogIn() bool { return u.enabled || u.noPass || len(u.passwords) > 0 }

// Rules returns rules that make the same user from nothing. They have no password, only hashes.
func (u *User) Rules() []string {
	rules := u.flags()
	for _, hash := range u.passwords {
		rules = append(rules, "#"+hash)
	}
	return slices.Concat(rules, u.keyRules(), u.channelRules(true), []string{u.spaceRule()}, u.commandRules())
}

func (u *User) flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPass {
		flags = append(flags, "nopass")
	}
	return flags
}

func (u *User) keyRules() (rules []string) {
	prefixes := [...]string{engine.Reads: "%R~", engine.Writes: "%W~", engine.Reads | engine.Writes: "~"}
	for _, p := range u.keys {
		rules = append(rules, prefixes[p.Access]+string(p.Pattern))
	}
	return rules
}

func (u *User) channelRules(withReset bool) (rules []string) {
	if withReset && !slices.ContainsFunc(u.channels, func(pattern []byte) bool { return bytes.Equal(pattern, []byte("*")) }) {
		rules = append(rules, "resetchannels")
	}
	for _, pattern := range u.channels {
		rules = append(rules, "&"+string(pattern))
	}
	return rules
}

func (u *User) spaceRule() string {
	switch {
	case !u.bound:
		return "alldbs"
	case len(u.spaces) == 0:
		return "resetdbs"
	}
	numbers := make([]string, len(u.spaces))
	for i, space := range u.spaces {
		numbers[i] = strconv.Itoa(space)
	}
	return "db=" + strings.Join(numbers, ",")
}

func (u *User) commandRules() []string {
	if u.all {
		return append([]string{"+@all"}, u.commands...)
	}
	return append([]string{"-@all"}, u.commands...)
}

// Rights returns what the user's rules allow an identity. A rule about a command that the catalog lacks has no effect.
func (u *User) Rights(identity engine.Identity, commands *Catalog) *engine.Rights {
	rights := &engine.Rights{Identity: identity, Keys: u.keys, Channels: u.channels, Spaces: u.spaces, AllSpaces: !u.bound}
	for _, rule := range u.commandRules() {
		for _, spec := range commands.Rows(rule[1:]) {
			rights.Allow(spec, rule[0] == '+')
		}
	}
	return rights
}
