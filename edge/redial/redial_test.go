package redial

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// unreached is the End of a session that never gets a socket.
type unreached struct{ End }

func (unreached) Lost(error, time.Time) {}

func TestEachURLsFailureIsLoggedOnce(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var attempts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 5 {
			stop()
		}
		w.WriteHeader(map[string]int{"/a": http.StatusNotFound, "/b": http.StatusBadGateway}[r.URL.Path])
	}))
	defer server.Close()
	var log strings.Builder
	url := "ws" + strings.TrimPrefix(server.URL, "http")
	(&Dialer{End: unreached{}, URLs: []string{url + "/a", url + "/b"}, Log: slog.New(slog.NewTextHandler(&log, nil))}).Run(ctx)
	if strings.Count(log.String(), "\n") != 2 {
		t.Errorf("the log has:\n%s", &log)
	}
}
