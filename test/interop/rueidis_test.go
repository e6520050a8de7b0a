//go:build interop

package interop

import (
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/brinkcache/brink/test/peer"
)

func dialRueidis(t *testing.T, address string, tracking []string) rueidis.Client {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}, ClientTrackingOptions: tracking, PipelineMultiplex: -1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestRueidisCacheIsInvalidated(t *testing.T) {
	const gone = ""
	modes := map[string][]string{"optin": nil, "bcast": {"BCAST", "PREFIX", "k"}}
	changes := []struct {
		name    string
		command []string
		want    string
	}{
		{"write", []string{"SET", "k", "new"}, "new"},
		{"script", []string{"EVAL", "return redis.call('append', KEYS[1], 'er')", "1", "k"}, "older"},
		{"rename", []string{"RENAME", "k", "other"}, gone},
		{"flush", []string{"FLUSHALL"}, gone},
	}
	for mode, tracking := range modes {
		for _, change := range changes {
			t.Run(mode+"/"+change.name, func(t *testing.T) {
				c := newCachedKey(t, tracking)
				c.awaitCached(gone)
				c.write("SET", "k", "old")
				c.awaitCached("old")
				c.write(change.command...)
				c.awaitCached(change.want)
			})
		}
		// rueidis drops a key at its deadline by itself, but knows nothing of a field's.
		t.Run(mode+"/expiry", func(t *testing.T) {
			c := newCachedKey(t, tracking)
			c.read = []string{"HGET", "k", "f"}
			c.write("HSET", "k", "f", "old", "stays", "1")
			c.awaitCached("old")
			c.write("HPEXPIRE", "k", "200", "FIELDS", "1", "f")
			c.awaitCached(gone)
		})
	}
}

// A cachedKey is the key k, which one client caches and another writes.
type cachedKey struct {
	t              *testing.T
	reader, writer rueidis.Client
	read           []string
}

func newCachedKey(t *testing.T, tracking []string) *cachedKey {
	address := peer.StartNode(t)
	return &cachedKey{t, dialRueidis(t, address, tracking), dialRueidis(t, address, nil), []string{"GET", "k"}}
}

func (c *cachedKey) write(command ...string) {
	c.t.Helper()
	if err := c.writer.Do(c.t.Context(), c.writer.B().Arbitrary(command...).Build()).Error(); err != nil {
		c.t.Fatal(err)
	}
}

// awaitCached reads until the reader's cache, which keeps values for an hour, has the wanted one.
func (c *cachedKey) awaitCached(want string) {
	c.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		command := c.reader.B().Arbitrary(c.read[0]).Keys(c.read[1]).Args(c.read[2:]...).ReadOnly()
		result := c.reader.DoCache(c.t.Context(), rueidis.Cacheable(command), time.Hour)
		got, err := result.ToString()
		switch {
		case err != nil && !rueidis.IsRedisNil(err):
			c.t.Fatal(err)
		case got == want && result.IsCacheHit():
			return
		case time.Now().After(deadline):
			c.t.Fatalf("got %q (from the cache: %v), want %q", got, result.IsCacheHit(), want)
		}
	}
}
