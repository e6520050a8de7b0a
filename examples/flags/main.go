// Command flags reads feature flags from an edge inside the program, so a check
// costs no round trip. A flag is the percentage of users who have the feature:
//
//	brink serve --token secret
//	BRINK_TOKEN=secret go run ./examples/flags
//	brink call --token secret HSET flags checkout 25
//	curl localhost:8080/checkout/ann
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/runtime/host"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	upstream := flag.String("upstream", "ws://127.0.0.1:7379", "the `URL` of the owner, whose token is in BRINK_TOKEN")
	flag.Parse()
	edge, err := startEdge(*upstream, os.Getenv("BRINK_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /{feature}/{user}", func(w http.ResponseWriter, r *http.Request) {
		on, err := enabled(r.Context(), edge, r.PathValue("feature"), r.PathValue("user"))
		if err != nil {
			log.Print("taking the feature to be off: ", err)
		}
		fmt.Fprintln(w, on)
	})
	server := http.Server{Addr: *listen, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// startEdge asks for serve-stale, because an old flag is better than none while the owner is away.
func startEdge(upstream, token string) (*host.Node, error) {
	return host.Embed(host.Settings{"upstream": upstream, "upstream-token": token, "serve-stale": "yes"}, slog.Default())
}

// enabled gives a user the same answer everywhere, and keeps it on as the percentage grows.
func enabled(ctx context.Context, node command.Runner, feature, user string) (bool, error) {
	percent, err := node.Do(ctx, "HGET", "flags", feature).Int()
	if errors.Is(err, command.ErrNull) {
		return false, nil
	}
	return int64(crc32.ChecksumIEEE([]byte(feature+"/"+user))%100) < percent, err
}
