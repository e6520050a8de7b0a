package host

import (
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/brinkcache/brink/runtime/settings"
)

const (
	// requestLimit is how long a stranger may take over a request, or between two.
	requestLimit = 10 * time.Second
	// maxHeaderBytes has room for a browser's cookies.
	maxHeaderBytes = 32 << 10
)

func (n *Node) startLinks() error {
	links, err := n.links.Build(time.Now, n.log)
	if err != nil {
		return err
	}
	driver := links.Start(Version())
	n.webSockets = driver.Handler()
	n.onClose(driver.Close)
	return nil
}

// serveHTTP must follow serveRESP, so that it stops accepting before the sessions end.
func (n *Node) serveHTTP() (err error) {
	if n.httpPorts, err = n.listen("http-port", n.settings.Get().HTTPPort); err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /ws", n.webSockets)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	server := &http.Server{
		Handler: routes, ReadTimeout: requestLimit, WriteTimeout: requestLimit, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	for _, listener := range n.httpPorts {
		serving.Go(func() { _ = server.Serve(listener) })
	}
	n.onClose(func() {
		_ = server.Close()
		serving.Wait()
	})
	return n.settings.Change(func(s *settings.Settings) error {
		s.HTTPPort = n.httpPorts.port() // for CONFIG GET, if it was 0
		return nil
	})
}

// HTTPAddr returns the host:port of the node's HTTP listener.
func (n *Node) HTTPAddr() string { return n.httpPorts[0].Addr().String() }

// WebSocketURL returns the URL at which WebSocket clients and edges reach the node.
func (n *Node) WebSocketURL() string { return "ws://" + n.HTTPAddr() + "/ws" }

// Token returns what they must present: the token setting or, without one, a token made at start.
func (n *Node) Token() string { return n.links.Token() }
