package access

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

const (
	// MaxLifetime is short because only a change of the node's token revokes a minted one.
	MaxLifetime = 24 * time.Hour
	// MinSecretBytes is there because whoever holds a minted token can guess at its secret offline.
	MinSecretBytes = 16
	// MaxTokenBytes fits in what each door takes from a stranger.
	MaxTokenBytes = 8 << 10
	// clockSlack is how far the minter's clock may be ahead of the node's.
	clockSlack = 5 * time.Minute

	audience = "brink"
	// NamePrefix keeps a token from passing for a user in logs.
	NamePrefix = "token:"
)

type claims struct {
	jwt.RegisteredClaims
	Rules string `json:"acl"`
}

// A Grant is what a minted token allows.
type Grant struct {
	// Subject names its bearer in CLIENT LIST and ACL LOG.
	Subject string
	// Rules are ACL rules about commands, keys, channels and spaces.
	Rules    string
	Lifetime time.Duration
}

// Mint returns a token that the nodes whose own token is secret will accept.
func Mint(secret string, grant Grant, now time.Time) (string, error) {
	_, err := parseScope(grant.Rules, nil)
	switch {
	case len(secret) < MinSecretBytes:
		return "", fmt.Errorf("the node's token has fewer than %d bytes, so a minted one would give it away: make a longer one with ACL GENPASS", MinSecretBytes)
	case grant.Lifetime < time.Second || grant.Lifetime > MaxLifetime:
		return "", fmt.Errorf("a token's lifetime must be from 1s to %v", MaxLifetime)
	case err != nil:
		return "", err
	}
	if err := acl.CheckName(NamePrefix + grant.Subject); err != nil {
		return "", err
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{Rules: grant.Rules, RegisteredClaims: jwt.RegisteredClaims{
		Subject: grant.Subject, Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(now.Add(grant.Lifetime)),
	}}).SignedString([]byte(secret))
	if len(token) > MaxTokenBytes {
		return "", fmt.Errorf("the token would have more than %d bytes: use fewer rules", MaxTokenBytes)
	}
	return token, err
}

func parseScope(rules string, commands *acl.Catalog) (*acl.User, error) {
	user, err := acl.User{}.With(strings.Fields(rules), commands)
	switch {
	case err != nil:
		return nil, err
	case user.CanLogIn():
		return nil, errors.New("a token's rules are about commands, keys, channels and spaces, and not about passwords or on")
	case strings.TrimSpace(rules) == "":
		return nil, errors.New("a token without rules allows nothing: give it some, as in '~cart:42:* +@read'")
	}
	return user, nil
}

// IsMinted reports whether a text has the form of a minted token.
func IsMinted(token string) bool {
	return strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2
}

// verify also takes, at an edge, the tokens that are good at its upstream.
func (a *Authority) verify(token string) (engine.Identity, error) {
	secrets := [2]string{a.Token(), a.settings.Get().UpstreamToken}
	identity, err := a.verified.identity(token, secrets, func() (engine.Identity, error) { return a.parse(token, secrets[:]) })
	if err == nil && a.Remaining(identity) <= 0 {
		return engine.Identity{}, ErrExpired
	}
	return identity, err
}

func (a *Authority) parse(token string, signers []string) (engine.Identity, error) {
	var (
		secrets jwt.VerificationKeySet
		c       claims
	)
	for _, secret := range signers {
		if len(secret) >= MinSecretBytes {
			secrets.Keys = append(secrets.Keys, []byte(secret))
		}
	}
	if len(token) > MaxTokenBytes {
		return engine.Identity{}, engine.Errorf("WRONGPASS the token has more than %d bytes", MaxTokenBytes)
	}
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return secrets, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithAudience(audience), jwt.WithTimeFunc(a.Clock))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return engine.Identity{}, ErrExpired
	case err != nil && !errors.Is(err, jwt.ErrTokenInvalidClaims):
		return engine.Identity{}, ErrWrongToken
	case err == nil:
		identity := engine.Identity{User: NamePrefix + c.Subject, Rules: c.Rules, Expires: c.ExpiresAt.Unix()}
		if err = a.checkClaims(identity); err == nil {
			return identity, nil
		}
	}
	return engine.Identity{}, engine.Errorf("WRONGPASS the token is signed, but not valid: %v", err)
}

func (a *Authority) checkClaims(identity engine.Identity) error {
	if a.Remaining(identity) > MaxLifetime+clockSlack {
		return fmt.Errorf("it expires more than %v from now", MaxLifetime)
	}
	_, err := parseScope(identity.Rules, a.Users.Catalog())
	return cmp.Or(err, acl.CheckName(identity.User))
}
