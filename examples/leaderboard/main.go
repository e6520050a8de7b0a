// Command leaderboard serves a page whose ranking is pushed to it by a node.
// Browsers get a token that can read one key and no more, so points are scored
// through this program:
//
//	go run ./examples/leaderboard
//
// Open the address that it prints in two windows, and score in one.
package main

import (
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/brinkcache/brink/edge/js"
	"github.com/brinkcache/brink/edge/ratelimit"
	"github.com/brinkcache/brink/runtime/access"
	"github.com/brinkcache/brink/runtime/host"
)

const (
	board = "leaderboard"
	// browserRules allow the one command that the page watches.
	browserRules = "%R~" + board + " +zrange"
	// tokenLife can be short, because the client asks for the next token by itself.
	tokenLife    = 5 * time.Minute
	maxNameBytes = 40
)

//go:embed page
var page embed.FS

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	origin := "http://" + listener.Addr().String()
	node, err := startNode(origin)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The leaderboard is at", origin)
	server := http.Server{Handler: routes(node, origin), ReadTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

// startNode starts a node that pages from origin may connect to.
func startNode(origin string) (*host.Node, error) {
	return host.Embed(host.Settings{"http-port": "0", "allowed-origins": origin, "maxmemory": "64mb"}, slog.Default())
}

func routes(node *host.Node, origin string) http.Handler {
	mux := http.NewServeMux()
	// The node would refuse the page under another name, such as localhost.
	mux.Handle("GET /{$}", http.RedirectHandler(origin+"/page/", http.StatusFound))
	mux.Handle("GET /page/", http.FileServerFS(page))
	mux.Handle("GET /core/", http.FileServerFS(js.Core))

	mux.HandleFunc("GET /access", func(w http.ResponseWriter, _ *http.Request) {
		token, err := access.Mint(node.Token(), access.Grant{Subject: "spectator", Rules: browserRules, Lifetime: tokenLife}, time.Now())
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(map[string]string{"url": node.WebSocketURL(), "token": token})
	})

	limiter := ratelimit.New(node, "scoring", ratelimit.TokenBucket(20, 10, time.Second))
	mux.Handle("POST /score", limiter.Middleware(ratelimit.ByAddress, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := r.URL.Query().Get("name"); name == "" || len(name) > maxNameBytes {
			http.Error(w, fmt.Sprintf("a name has 1 to %d bytes", maxNameBytes), http.StatusBadRequest)
		} else if err := node.Do(r.Context(), "ZINCRBY", board, 1, name).Err(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})))
	return mux
}
