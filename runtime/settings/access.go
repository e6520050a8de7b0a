package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/resp"
)

// Access are the settings of users and TLS.
type Access struct {
	Users                     []User
	CertFile, KeyFile, CAFile string
}

// A User is one that the settings declare. Its rules have hashes in place of passwords.
type User struct {
	Name  string
	Rules []string
}

const userSetting = "user"

var accessRows = []Row{
	{Name: userSetting, Secret: true, Repeatable: true,
		Help:  "Declares a user, as NAME RULE..., with the rules of ACL SETUSER. Repeat the setting for each.",
		value: value{parseUser, firstUser}},
	{Name: "tls-cert-file",
		Help:  "PEM file with the node's certificate and its chain. With it, both ports speak only TLS.",
		value: verbatim(func(s *Settings) *string { return &s.CertFile })},
	{Name: "tls-key-file",
		Help:  "PEM file with the certificate's private key.",
		value: verbatim(func(s *Settings) *string { return &s.KeyFile })},
	{Name: "tls-ca-cert-file",
		Help:  "PEM file with the authorities that an edge trusts for a wss:// upstream, in place of the system's.",
		value: verbatim(func(s *Settings) *string { return &s.CAFile })},
}

// firstUser is enough of the value, which is secret, to show that it is set.
func firstUser(s *Settings) string {
	if len(s.Users) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", s.Users[0].Name)
}

// openDefault is what Redis writes to its config file of a default user that no one has changed.
const openDefault = "on nopass ~* &* alldbs +@all"

func parseUser(s *Settings, text string) error {
	words, err := resp.SplitInline([]byte(text))
	if err != nil || len(words) == 0 {
		return err
	}
	name, rules := string(words[0]), make([]string, len(words)-1)
	for i := range rules {
		rules[i] = string(words[1+i])
	}
	user, err := acl.User{}.With(rules, nil)
	switch {
	case err != nil:
		return err
	case name == acl.Default && strings.Join(user.Rules(), " ") == openDefault:
		s.ignore(userSetting)
		return nil
	case slices.ContainsFunc(s.Users, func(other User) bool { return other.Name == name }):
		return fmt.Errorf("%s is declared twice", name)
	}
	if err := acl.CheckName(name); err != nil {
		return err
	}
	s.Users = append(slices.Clip(s.Users), User{name, user.Rules()})
	return nil
}

func (s *Settings) validateAccess() error {
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		return errors.New("tls-cert-file and tls-key-file go together: set both")
	case len(s.Users) > 0 && len(s.Upstream) > 0:
		return errors.New("an edge takes its users from its upstream: declare them there")
	}
	return nil
}
