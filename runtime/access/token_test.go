package access

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/runtime/settings"
)

const secret, upstreamSecret = "the-secret-of-this-node", "the-secret-of-its-upstream"

func TestOnlyTokensOfOneFormAreAdmitted(t *testing.T) {
	s, now := settings.Default(), time.Unix(2_000_000_000, 0)
	s.Token, s.UpstreamToken = secret, upstreamSecret
	live, err := settings.NewLive(&s)
	if err != nil {
		t.Fatal(err)
	}
	a := New(enginetest.New(t).Engine, live)
	a.Clock = func() time.Time { return now }
	sign := func(method jwt.SigningMethod, key any, claim string, value any) string {
		claims := jwt.MapClaims{"aud": "brink", "sub": "ann", "acl": "~a* +get", "exp": now.Unix() + 60}
		if claims[claim] = value; value == nil {
			delete(claims, claim)
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	hs256, key := jwt.SigningMethodHS256, []byte(secret)
	want := engine.Identity{User: "token:ann", Rules: "~a* +get", Expires: now.Unix() + 60}
	for _, key := range []string{secret, upstreamSecret} {
		if got, err := a.Admit(sign(hs256, []byte(key), "", nil)); got != want || err != nil {
			t.Errorf("got %v, %v", got, err)
		}
	}
	for token, want := range map[string]string{
		sign(hs256, []byte("another node's secret"), "", nil):                  "not this node's",
		sign(hs256, []byte{}, "", nil):                                         "not this node's",
		sign(jwt.SigningMethodHS512, key, "", nil):                             "not this node's",
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil): "not this node's",
		"eyJ.not.atoken":                                    "not this node's",
		sign(hs256, key, "exp", now.Unix()):                 "has expired",
		sign(hs256, key, "exp", 0):                          "WRONGPASS",
		sign(hs256, key, "exp", nil):                        "exp claim is required",
		sign(hs256, key, "exp", now.Unix()+2*86400):         "more than 24h",
		sign(hs256, key, "nbf", now.Unix()+30):              "not valid yet",
		sign(hs256, key, "aud", "other"):                    "audience",
		sign(hs256, key, "acl", nil):                        "without rules",
		sign(hs256, key, "acl", "+@all -flushal"):           "rule 2: Unknown command",
		sign(hs256, key, "acl", "on nopass +@all"):          "not about passwords",
		sign(hs256, key, "sub", "a b\nuser=default"):        "can't contain spaces",
		sign(hs256, key, "sub", strings.Repeat("s", 9<<10)): "more than 8192 bytes",
	} {
		if _, err := a.Admit(token); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %q", token, err, want)
		}
	}

	rights, first := a.Rights(want, nil), sign(hs256, key, "", nil)
	if now = now.Add(time.Minute); rights.Revoked != "" || a.Rights(want, rights).Revoked != ErrExpired {
		t.Error("the rights do not end with the token")
	}
	if _, err := a.Admit(first); !errors.Is(err, ErrExpired) {
		t.Errorf("a token that was good got %v after its time", err)
	}

	second := sign(hs256, key, "", nil)
	_, before := a.Admit(second)
	_ = live.Change(func(s *settings.Settings) error { return s.Set("token", "another-secret-of-this-node") })
	if _, after := a.Admit(second); before != nil || !errors.Is(after, ErrWrongToken) || a.IsToken(secret) {
		t.Errorf("a token got %v, and %v once its secret had changed", before, after)
	}
}
