package rest

import (
	"net/http"
	"slices"
	"strings"
)

// preflightSeconds is the longest that Chromium remembers a preflight.
const preflightSeconds = "7200"

// AllowOrigins lets pages from other sites reach next, by CORS or by WebSocket.
// allowed returns their origins, or * for all. They still need a token.
func AllowOrigins(allowed func() []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := header(r, "Origin")
		if origin == "" {
			next.ServeHTTP(w, r)
			return
		}
		welcome := slices.ContainsFunc(allowed(), func(one string) bool { return one == "*" || strings.EqualFold(one, origin) })
		w.Header().Set("Vary", "Origin")
		if welcome {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", syncHeader)
			r.Header.Del("Origin") // The WebSocket door admits only its own, or none.
		}
		switch {
		case r.Method != http.MethodOptions:
			next.ServeHTTP(w, r)
		case welcome:
			w.Header().Set("Access-Control-Allow-Methods", methods)
			w.Header()["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
			w.Header().Set("Access-Control-Max-Age", preflightSeconds)
			_ = http.NewResponseController(w).SetWriteDeadline(sendDeadline(0))
			w.WriteHeader(http.StatusNoContent)
		default:
			fail(w, refuse(http.StatusForbidden, "ERR the origin %q is not among the node's allowed-origins", origin))
		}
	})
}
