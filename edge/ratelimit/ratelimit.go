// Package ratelimit puts a node's built-in limiters in front of Go code and
// HTTP handlers. The node may be embedded, or reached by a client.
package ratelimit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/command"
)

// A Policy is a kind of limiter, and its figures.
type Policy struct {
	before, after []any // the words around the key
	// quota in window is the long-run rate.
	quota  int64
	window time.Duration
}

func windowed(before []any, limit int64, window time.Duration) Policy {
	return Policy{before, []any{limit, window.Milliseconds()}, limit, window}
}

func function(name string) []any { return []any{"FCALL", "brink." + name, 1} }

// Quota is one fixed window across all nodes. Edges lease its tokens, so under load they decide without a round trip.
func Quota(limit int64, window time.Duration) Policy { return windowed([]any{"QUOTA"}, limit, window) }

// FixedWindow admits limit in each window.
func FixedWindow(limit int64, window time.Duration) Policy {
	return windowed(function("fixed_window"), limit, window)
}

// SlidingWindow also counts the last window, by how much it overlaps one that ends now.
func SlidingWindow(limit int64, window time.Duration) Policy {
	return windowed(function("sliding_window"), limit, window)
}

// SlidingLog admits exactly limit in any window, and remembers each request for that.
func SlidingLog(limit int64, window time.Duration) Policy {
	return windowed(function("sliding_log"), limit, window)
}

// TokenBucket holds up to capacity tokens, and gains refill in each interval.
func TokenBucket(capacity, refill int64, interval time.Duration) Policy {
	return Policy{function("token_bucket"), []any{capacity, refill, interval.Milliseconds()}, refill, interval}
}

// GCRA admits count in each period, evenly spaced, with bursts of up to burst.
func GCRA(burst, count int64, period time.Duration) Policy {
	return Policy{function("gcra"), []any{burst, count, period.Milliseconds()}, count, period}
}

// A Limiter applies a policy to each of many identities. It is safe for concurrent use.
type Limiter struct {
	runner command.Runner
	name   string
	policy Policy
}

// New returns a limiter that keeps an identity's state in the key name:identity.
func New(r command.Runner, name string, policy Policy) *Limiter { return &Limiter{r, name, policy} }

// A Decision is a limiter's answer.
type Decision struct {
	Allowed   bool
	Remaining int64
	// RetryAfter, after a refusal, is how long to wait. It is negative if the cost can never be met.
	RetryAfter time.Duration
	// Reset is how long until the whole limit is available again.
	Reset time.Duration
}

// Allow is AllowN with a cost of one.
func (l *Limiter) Allow(ctx context.Context, identity string) (Decision, error) {
	return l.AllowN(ctx, identity, 1)
}

// AllowN charges an identity a cost, if it has that much left. With an error, nothing is allowed.
func (l *Limiter) AllowN(ctx context.Context, identity string, cost int64) (Decision, error) {
	reply, err := l.runner.Do(ctx, slices.Concat(l.policy.before, []any{l.name + ":" + identity}, l.policy.after, []any{cost})...).Ints()
	if err != nil {
		return Decision{}, err
	}
	if len(reply) < 3 {
		return Decision{}, fmt.Errorf("the limiter replied %v", reply)
	}
	d := Decision{Allowed: reply[0] == 1, Remaining: reply[1], Reset: millis(reply[len(reply)-1])}
	switch isQuota := len(reply) == 3; {
	case d.Allowed:
	case isQuota && cost > l.policy.quota:
		d.RetryAfter = -time.Millisecond
	default: // A quota's third figure, its reset, is also when to try again.
		d.RetryAfter = millis(reply[2])
	}
	return d, nil
}

// longest is a century. A limiter can report more than a Duration holds.
const longest = 100 * 365 * 24 * time.Hour

func millis(n int64) time.Duration {
	return time.Duration(min(n, longest.Milliseconds())) * time.Millisecond
}
