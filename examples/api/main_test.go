package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/brinkcache/brink/test/peer"
)

func TestInstancesShareOneLimit(t *testing.T) {
	owner := peer.Embed(t, nil)
	instances := []http.Handler{newAPI(peer.Embed(t, owner)), newAPI(peer.Embed(t, owner))}
	for i := range 2 * requestsPerMinute {
		response := httptest.NewRecorder()
		instances[i%2].ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/hello", nil))
		allowed := response.Body.String() == "hello\n"
		refused := response.Code == http.StatusTooManyRequests && response.Header().Get("Retry-After") != ""
		if allowed != (i < requestsPerMinute) || refused == allowed {
			t.Errorf("request %d got %d %v", i+1, response.Code, response.Header())
		}
	}
}
