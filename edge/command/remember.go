package command

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// loadLimit is how long other nodes' callers wait for a loader, which may have died, before one of them loads.
	loadLimit = 30 * time.Second
	// settleLimit bounds the telling of a load's outcome, which goes on when its caller has left.
	settleLimit = 5 * time.Second
)

// A Cache keeps what is slow to load, and protects its origin from stampedes. It is safe for concurrent use.
type Cache struct {
	runner Runner
	turns  sync.Map // for each key that a caller is seeing to, a channel that it closes when done
}

// NewCache returns a cache of string keys at a node.
func NewCache(r Runner) *Cache { return &Cache{runner: r} }

// Remember returns a key's value. If there is none, one caller among all nodes
// runs load and stores the result for ttl, while the others wait for it. A
// write or DEL of the key during the load keeps the result from being stored.
func (c *Cache) Remember(ctx context.Context, key string, ttl time.Duration, load func(context.Context) (string, error)) (string, error) {
	if ttl < time.Millisecond {
		return "", fmt.Errorf("the ttl is %v, and must be at least 1ms", ttl)
	}
	for {
		if value, err := c.runner.Do(ctx, "GET", key).Text(); !errors.Is(err, ErrNull) {
			return value, err
		}
		// Waiting here spares the node a blocked client for each caller. They do
		// not share the loader's result, which a DEL may since have made stale.
		turn, taken := c.turns.LoadOrStore(key, make(chan struct{}))
		if !taken {
			defer close(turn.(chan struct{}))
			defer c.turns.Delete(key)
			return c.claim(ctx, key, ttl, load)
		}
		select {
		case <-turn.(chan struct{}):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func (c *Cache) claim(ctx context.Context, key string, ttl time.Duration, load func(context.Context) (string, error)) (string, error) {
	outcome, err := c.runner.Do(ctx, "CLAIM", key, loadLimit.Milliseconds(), 0).Texts()
	switch {
	case err != nil:
		return "", err
	case len(outcome) != 2:
		return "", fmt.Errorf("CLAIM replied %q", outcome)
	case outcome[0] == "value":
		return outcome[1], nil
	}
	settle := func(args ...any) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleLimit)
		defer cancel()
		return c.runner.Do(ctx, args...).Err()
	}
	token, filled := outcome[1], false
	defer func() {
		if !filled { // If this fails too, the right expires.
			_ = settle("UNCLAIM", key, token)
		}
	}()
	value, err := load(ctx)
	if err == nil {
		err = settle("FILL", key, token, value, ttl.Milliseconds())
	}
	filled = err == nil
	return value, err
}
