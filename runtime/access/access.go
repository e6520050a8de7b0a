// Package access decides who a client is: the holder of the node's token, a
// user with a password, or the bearer of a minted token.
package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"hash/maphash"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/runtime/settings"
)

// The reasons for which a login fails, or stops being good.
const (
	ErrWrongPassword engine.Error = "WRONGPASS invalid username-password pair or user is disabled."
	ErrWrongToken    engine.Error = "WRONGPASS the token is not this node's"
	ErrExpired       engine.Error = "WRONGPASS the token has expired"
	ErrUsersUnknown  engine.Error = "TRYAGAIN this edge has yet to get its users from its upstream"
	ErrUsersUnsafe   engine.Error = "TRYAGAIN a change of users has yet to be stored safely"
	ErrUserGone      engine.Error = "NOPERM the user has been deleted or turned off"
)

// An Authority is a node's judge of credentials. It is safe for concurrent use.
type Authority struct {
	// Clock tells when tokens expire. It may be replaced before the first login.
	Clock func() time.Time
	Users *acl.Users
	// Log has the latest refusals.
	Log Log

	gate      *engine.Log
	settings  *settings.Live
	own       atomic.Pointer[digested] // the node's token, as of the last login
	verified  verified
	madeToken string
}

// New registers the ACL commands with an engine that has no client yet.
func New(e *engine.Engine, live *settings.Live) *Authority {
	a := &Authority{Clock: time.Now, Users: acl.Register(e, home(live.Get())), gate: e.Log(), settings: live, madeToken: rand.Text()}
	a.verified.seed = maphash.MakeSeed()
	a.Users.Replicated = len(live.Get().Upstream) > 0
	e.Register(a.Log.family())
	return a
}

// home returns the first space that is on disk or, at an edge, shared with the upstream.
func home(s *settings.Settings) int {
	for space := range s.Databases {
		if edge := len(s.Upstream) > 0; edge && !s.Space(space).Local || !edge && s.Keeps(space) {
			return space
		}
	}
	return 0
}

// DeclareUsers adds the users of the settings. All commands must have been registered.
func (a *Authority) DeclareUsers() error {
	for _, user := range a.settings.Get().Users {
		if err := a.Users.Declare(user.Name, user.Rules); err != nil {
			return err
		}
	}
	return nil
}

// Token returns the node's own token: that of the settings or, without one, a token made at start.
func (a *Authority) Token() string { return cmp.Or(a.settings.Get().Token, a.madeToken) }

type digested struct {
	token  string
	digest [sha256.Size]byte
}

// IsToken reports whether a token is the node's own, in a time that tells nothing of that, not even its length.
func (a *Authority) IsToken(token string) bool {
	own := a.own.Load()
	if current := a.Token(); own == nil || own.token != current {
		own = &digested{current, sha256.Sum256([]byte(current))}
		a.own.Store(own)
	}
	presented := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(presented[:], own.digest[:]) == 1
}

// Admit takes what comes over HTTP or WebSocket: the node's token, a minted one, or "user:password".
func (a *Authority) Admit(token string) (identity engine.Identity, err error) {
	name, password, named := strings.Cut(token, ":")
	switch {
	case a.IsToken(token):
	case IsMinted(token):
		identity, err = a.verify(token)
	case named:
		identity, err = a.logInSafely(name, password)
	default:
		name, err = acl.Default, ErrWrongToken
	}
	if err != nil {
		a.Log.Add(a.FailedLogin(name), "door=http")
	}
	return identity, err
}

// gateLimit is how long a login waits for a change of users to be safe.
const gateLimit = 5 * time.Second

// logInSafely is LogIn for a door that answers before there is a session, and so has no reply gate.
func (a *Authority) logInSafely(name, password string) (engine.Identity, error) {
	identity, err := a.LogIn(name, password, false)
	if needs := a.Users.Needs(); name != acl.Default && !a.gate.Released(needs) {
		ctx, cancel := context.WithTimeout(context.Background(), gateLimit)
		defer cancel()
		if a.gate.Await(ctx, needs) != nil {
			return engine.Identity{}, ErrUsersUnsafe
		}
	}
	return identity, err
}

// FailedLogin returns the entry for the log. A name that is no user's may be a password in the wrong place.
func (a *Authority) FailedLogin(name string) Refusal {
	if name != acl.Default && a.Users.User(name) == nil {
		name = settings.Redacted
	}
	return Refusal{Reason: "auth", Context: "toplevel", Object: "AUTH", User: name}
}

// LogIn takes what AUTH does. Only with overRESP can it succeed without a
// secret, since any page in a browser may try the other doors.
func (a *Authority) LogIn(name, password string, overRESP bool) (engine.Identity, error) {
	switch {
	case name != acl.Default && !a.Users.Known():
		return engine.Identity{}, ErrUsersUnknown
	case name != acl.Default:
		if a.Users.User(name).Accepts(password, overRESP) {
			return engine.Identity{User: name}, nil
		}
	case a.IsToken(password):
		return engine.Identity{}, nil
	case IsMinted(password):
		return a.verify(password)
	case overRESP && a.settings.Get().Token == "":
		return engine.Identity{}, nil
	}
	return engine.Identity{}, ErrWrongPassword
}

// Rights returns what an identity may do now. They are old, if those are its own and still hold.
func (a *Authority) Rights(identity engine.Identity, old *engine.Rights) *engine.Rights {
	revoked := ErrUserGone
	switch {
	case identity == engine.Identity{}:
		return nil
	case identity.Expires == 0:
		if rights, active := a.Users.Rights(identity.User); active {
			return rights
		}
	case a.Remaining(identity) <= 0:
		revoked = ErrExpired
	case old.Who() == identity:
		return old
	default:
		if rights := a.verified.rights(identity, a.Users.Catalog()); rights != nil {
			return rights
		}
		revoked = ErrWrongToken
	}
	if old.Who() == identity && old.Revoked == revoked {
		return old
	}
	return &engine.Rights{Identity: identity, Revoked: revoked}
}

// Remaining returns how long a minted token's identity is still good.
func (a *Authority) Remaining(identity engine.Identity) time.Duration {
	return time.Unix(identity.Expires, 0).Sub(a.Clock())
}
