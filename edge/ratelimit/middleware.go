package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"strconv"
	"time"
)

// Middleware limits the requests to next by the identity that identify gives
// each, such as [ByAddress]. Responses get the RateLimit-Policy and RateLimit
// headers. A refused request gets 429 and Retry-After. If the node cannot
// decide, the request gets 503, and the cause goes to the default slog logger.
func (l *Limiter) Middleware(identify func(*http.Request) string, next http.Handler) http.Handler {
	name := strconv.QuoteToASCII(l.name)
	policy := fmt.Sprintf("%s;q=%d;w=%d", name, l.policy.quota, seconds(l.policy.window))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d, err := l.Allow(r.Context(), identify(r))
		if err != nil {
			if !errors.Is(err, context.Canceled) { // A caller that has hung up is no fault.
				slog.ErrorContext(r.Context(), "the rate limiter could not decide", "limiter", l.name, "cause", err)
			}
			http.Error(w, "the rate limiter is unavailable", http.StatusServiceUnavailable)
			return
		}
		wait := seconds(d.Reset)
		if !d.Allowed {
			wait = max(seconds(d.RetryAfter), 1)
		}
		w.Header().Add("RateLimit-Policy", policy)
		w.Header().Add("RateLimit", fmt.Sprintf("%s;r=%d;t=%d", name, d.Remaining, wait))
		if d.Allowed {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", strconv.FormatInt(wait, 10))
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	})
}

// seconds rounds up, so that a client that obeys is not early.
func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// subscriberBits is the smallest IPv6 network that one customer is given.
const subscriberBits = 64

// ByAddress identifies a request by its peer's IP address, or for IPv6 by its
// /64. It trusts no header, so behind a proxy it sees only the proxy.
func ByAddress(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	address := peer.Addr().Unmap()
	if address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, subscriberBits).Masked().String()
}
