// Command api is an HTTP API with one rate limit across all its instances. Each
// embeds a node. With -upstream that is an edge, which leases its share of the limit.
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/brinkcache/brink/edge/ratelimit"
	"github.com/brinkcache/brink/runtime/host"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	upstream := flag.String("upstream", "", "the ws:// `URL` of the owner, whose token is in BRINK_TOKEN")
	flag.Parse()
	node, err := host.Embed(host.Settings{"upstream": *upstream, "upstream-token": os.Getenv("BRINK_TOKEN")}, slog.Default())
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("try: curl -i http://%s/hello", *listen)
	server := http.Server{Addr: *listen, Handler: newAPI(node), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

const requestsPerMinute = 10

func newAPI(node *host.Node) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	limiter := ratelimit.New(node, "api", ratelimit.Quota(requestsPerMinute, time.Minute))
	return limiter.Middleware(ratelimit.ByAddress, routes)
}
