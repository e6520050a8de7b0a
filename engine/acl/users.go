package acl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinkcache/brink/engine"
)

// Users are a node's users, but for the default one. Its methods are safe for concurrent use.
type Users struct {
	// Replicated, if set before the first use, says that they come from an upstream.
	Replicated bool

	engine  *engine.Engine
	catalog *Catalog
	home    int

	changing  sync.Mutex // held until the followers have heard
	followers map[*func(Change)]struct{}

	mu       sync.RWMutex
	byName   map[string]*account
	declared map[string]bool
	received bool // a whole table
	needs    engine.Position

	// staged has the changes of the transaction that holds usersLock. Others see them
	// only from its commit on, when there is a position to wait for.
	staged map[string]*account
}

type account struct {
	user   *User
	rights func() *engine.Rights
}

// A Change replaces some users.
type Change struct {
	// Rules are each user's whole rules, by name. One with none is deleted.
	Rules map[string][]string
	// Whole says that all other users are deleted.
	Whole bool
	// Needs must be released before the change is sent anywhere.
	Needs engine.Position
}

// Register adds the ACL commands to an engine that has no client yet. Changes
// to users are logged with those of the space home.
func Register(e *engine.Engine, home int) *Users {
	u := &Users{
		engine: e, catalog: NewCatalog(e.Commands()), home: home,
		followers: map[*func(Change)]struct{}{}, byName: map[string]*account{}, declared: map[string]bool{}, staged: map[string]*account{},
	}
	e.Register(u.family())
	return u
}

// Catalog returns that of the engine's commands.
func (u *Users) Catalog() *Catalog { return u.catalog }

func (u *Users) find(name string) *account {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.byName[name]
}

// User returns the user with a name, or nil.
func (u *Users) User(name string) *User {
	if a := u.find(name); a != nil {
		return a.user
	}
	return nil
}

// Rights returns those of a user, if it exists and is on. They are the same pointer until it changes.
func (u *Users) Rights(name string) (rights *engine.Rights, active bool) {
	if a := u.find(name); a != nil && a.user.enabled {
		return a.rights(), true
	}
	return nil, false
}

// latest is User for the holder of usersLock, who sees its own changes.
func (u *Users) latest(name string) *User {
	switch a, changed := u.staged[name]; {
	case !changed:
		return u.User(name)
	case a == nil:
		return nil
	default:
		return a.user
	}
}

// all returns each user's rules, as they are after some changes.
func (u *Users) all(changed map[string]*account) map[string][]string {
	u.mu.RLock()
	accounts := maps.Clone(u.byName)
	u.mu.RUnlock()
	overlay(accounts, changed)
	rules := map[string][]string{}
	for name, a := range accounts {
		rules[name] = a.user.Rules()
	}
	return rules
}

// Declare adds a user of the node's settings. Those outrank the log, so it is
// neither logged nor replayed. All commands must have been registered.
func (u *Users) Declare(name string, rules []string) error {
	user, err := User{Name: name}.With(rules, u.catalog)
	if err != nil {
		return fmt.Errorf("user %s: %w", name, err)
	}
	u.mu.Lock()
	u.declared[name] = true
	u.mu.Unlock()
	return u.Apply(Change{Rules: map[string][]string{name: user.Rules()}})
}

func (u *Users) isDeclared(name string) bool {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.declared[name]
}

// Apply makes all of a change or none of it, and tells the followers.
func (u *Users) Apply(change Change) error {
	accounts, err := u.accountsOf(change.Rules)
	if err == nil {
		u.publish(change, accounts)
	}
	return err
}

// accountsOf gives nil for a user that is to be deleted.
func (u *Users) accountsOf(all map[string][]string) (map[string]*account, error) {
	accounts := map[string]*account{}
	for name, rules := range all {
		user, err := User{Name: name}.With(rules, nil)
		if err == nil {
			err = CheckName(name)
		}
		if err != nil {
			return nil, err
		}
		if accounts[name] = nil; len(rules) > 0 {
			accounts[name] = &account{user, sync.OnceValue(func() *engine.Rights { return user.Rights(engine.Identity{User: name}, u.catalog) })}
		}
	}
	return accounts, nil
}

func (u *Users) publish(change Change, accounts map[string]*account) {
	u.changing.Lock()
	defer u.changing.Unlock()
	u.mu.Lock()
	if change.Whole {
		clear(u.byName)
		u.received = true
	}
	overlay(u.byName, accounts)
	u.needs = change.Needs
	u.mu.Unlock()
	for hear := range u.followers {
		(*hear)(change)
	}
}

func overlay(accounts, changed map[string]*account) {
	for name, a := range changed {
		if a == nil {
			delete(accounts, name)
		} else {
			accounts[name] = a
		}
	}
}

// Needs returns the position that must be released before anyone is told what has been read of the users so far.
func (u *Users) Needs() engine.Position {
	u.mu.RLock()
	defer u.mu.RUnlock()
	if u.engine.Log().Lost(u.needs) { // The store takes that change back.
		return 0
	}
	return u.needs
}

// Known reports whether the users are known. An edge's are once its upstream has sent them.
func (u *Users) Known() bool {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.received || !u.Replicated
}

// Follow calls hear with all users once they are Known, and then with each change in order, until
// stop. It may run under the engine's locks, so it must not wait.
func (u *Users) Follow(hear func(Change)) (stop func()) {
	u.changing.Lock()
	defer u.changing.Unlock()
	u.followers[&hear] = struct{}{}
	if u.Known() {
		hear(Change{Rules: u.all(nil), Whole: true, Needs: u.Needs()})
	}
	return func() {
		u.changing.Lock()
		defer u.changing.Unlock()
		delete(u.followers, &hear)
	}
}

// effectUser takes a name and all its rules, or none to delete the user.
const effectUser = "@user"

// usersLock is the key whose lock puts changes to users in one order, the same as in the log.
var usersLock = []byte("users")

// Lock implements engine.Annex.
func (u *Users) Lock(plan *engine.Plan, space int) {
	if space == u.home {
		plan.Name(space, usersLock)
	}
}

// Export implements engine.Annex.
func (u *Users) Export(effects engine.Effects, space int) engine.Effects {
	return u.appendEach(effects, space, effectArgs)
}

// Clear implements engine.Annex.
func (u *Users) Clear(effects engine.Effects, space int) engine.Effects {
	return u.appendEach(effects, space, func(name string, _ []string) [][]byte { return effectArgs(name, nil) })
}

func (u *Users) appendEach(effects engine.Effects, space int, args func(name string, rules []string) [][]byte) engine.Effects {
	if space != u.home {
		return effects
	}
	all := u.all(nil)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !u.isDeclared(name) {
			effects = effects.AppendKeyless(space, effectUser, args(name, all[name])...)
		}
	}
	return effects
}

func effectArgs(name string, rules []string) [][]byte {
	return [][]byte{[]byte(name), []byte(strings.Join(rules, " "))}
}

func (u *Users) replay(tx *engine.Tx, args [][]byte, _ engine.Reply) error {
	if u.isDeclared(string(args[1])) {
		return nil
	}
	return u.change(tx, map[string][]string{string(args[1]): strings.Fields(string(args[2]))})
}

func (u *Users) change(tx *engine.Tx, rules map[string][]string) error {
	if u.Replicated {
		return engine.Error("ERR an edge takes its users from its upstream: change them there, or from a space that it shares")
	}
	if draft := tx.Draft(); draft != nil {
		return u.draft(draft, rules)
	}
	if err := tx.Writable(); err != nil {
		return err
	}
	accounts, err := u.accountsOf(rules)
	if err != nil {
		return err
	}
	maps.Copy(u.staged, accounts)
	tx.OnCommit(func(needs engine.Position) {
		clear(u.staged)
		u.publish(Change{Rules: rules, Needs: needs}, accounts)
	})
	for name := range rules {
		if !u.isDeclared(name) {
			tx.RecordIn(u.home, effectUser, effectArgs(name, rules[name])...)
		}
	}
	return nil
}
