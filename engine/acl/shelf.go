package acl

import (
	"strings"

	"github.com/brinkcache/brink/engine"
)

const shelfName = "user"

// Texts implements engine.Shelf. A user's text is its rules.
func (u *Users) Texts(into map[engine.Entry]string) {
	for name, rules := range u.all(nil) {
		if !u.isDeclared(name) {
			into[engine.Entry{Shelf: shelfName, Name: name}] = strings.Join(rules, " ")
		}
	}
}

// AppendText implements engine.Shelf.
func (u *Users) AppendText(effects engine.Effects, entry engine.Entry, text string) engine.Effects {
	if entry.Shelf != shelfName || u.isDeclared(entry.Name) {
		return effects
	}
	return effects.AppendKeyless(u.home, effectUser, []byte(entry.Name), []byte(text))
}

func (u *Users) draft(into engine.Draft, changed map[string][]string) error {
	for name, rules := range changed {
		if u.isDeclared(name) {
			return engine.Errorf("ERR user %s is in this node's settings, which a cluster does not change: change it there, on each node", engine.Quote([]byte(name)))
		}
		into[engine.Entry{Shelf: shelfName, Name: name}] = strings.Join(rules, " ")
	}
	return nil
}
