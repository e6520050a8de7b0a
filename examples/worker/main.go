// Command worker runs the jobs of a stream, each at least once. A job that fails,
// or whose worker dies, is tried again by any worker, and in the end set aside.
//
//	brink serve --token secret
//	BRINK_TOKEN=secret go run ./examples/worker
//	brink call --token secret XADD '{jobs}' '*' email ann@example.com
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/brinkcache/brink/edge/client"
)

func main() {
	url := flag.String("url", "ws://127.0.0.1:7379", "the `URL` of a node, whose token is in BRINK_TOKEN")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	node, err := client.Dial(ctx, *url, client.Options{Token: os.Getenv("BRINK_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	machine, _ := os.Hostname()
	w := worker{node: node, name: fmt.Sprint(machine, "-", os.Getpid()), retryAfter: 10 * time.Second, handle: greet}
	w.run(ctx)
}

func greet(fields []string) error {
	if len(fields) != 2 || fields[0] != "email" {
		return errors.New("a job must have one field, email")
	}
	log.Printf("greeting %q", fields[1])
	return nil
}
