package main

import (
	"io"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

func TestToken(t *testing.T) {
	s := settings.Default()
	s.Port, s.HTTPPort, s.Token = 0, 0, "a-token-long-enough-to-sign-with"
	node, err := host.Start(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	t.Setenv("BRINK_TOKEN", s.Token)
	mint := func(args ...string) (string, error) {
		var out strings.Builder
		err := command(&out, io.Discard).Run(t.Context(), append([]string{"brink", "token"}, args...))
		return strings.TrimSpace(out.String()), err
	}

	token, err := mint("--name", "ann", "~a* +@all", "-del")
	if err != nil {
		t.Fatal(err)
	}
	c := redis.NewClient(&redis.Options{Addr: node.Addr(), Password: token})
	defer c.Close()
	if err := c.Set(t.Context(), "a", 1, 0).Err(); err != nil {
		t.Error(err)
	}
	if err := c.Del(t.Context(), "a").Err(); err == nil || !strings.Contains(err.Error(), "User token:ann has no permissions") {
		t.Errorf("DEL got %v", err)
	}

	for want, args := range map[string][]string{
		"without rules":       {},
		"rule 2: Syntax":      {"+get", "bogus"},
		"from 1s to 24h":      {"--ttl", "25h", "+get"},
		"fewer than 16 bytes": {"--token", "short", "+get"},
		"signed with":         {"--token", "", "+get"},
		"before the rules":    {"+get", "--ttl", "1s"},
	} {
		if _, err := mint(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
