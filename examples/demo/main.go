// Demo starts an owner and an edge in one process, shows what they do for each
// other, and stays up to be tried.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// localSpace is the space that belongs to the edge itself.
const localSpace = 1

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	ownerSettings, edgeSettings := settings.Default(), settings.Default()
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	flags.SetOutput(out)
	flags.IntVar(&ownerSettings.Port, "port", ownerSettings.Port, "the owner's port for Redis clients; 0 takes any free one")
	flags.IntVar(&ownerSettings.HTTPPort, "http-port", ownerSettings.HTTPPort, "the owner's port for WebSocket")
	flags.IntVar(&edgeSettings.Port, "edge-port", edgeSettings.Port+1, "the edge's port for Redis clients")
	flags.IntVar(&edgeSettings.HTTPPort, "edge-http-port", edgeSettings.HTTPPort+1, "the edge's port for WebSocket")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: --help lists the flags", flags.Arg(0))
	}

	owner, err := start(ownerSettings, "")
	if err != nil {
		return err
	}
	defer owner.Close()

	edgeSettings.Upstream, edgeSettings.UpstreamToken = []string{owner.WebSocketURL()}, owner.Token()
	edgeSettings.Spaces = []settings.Space{{Number: localSpace, Local: true}}
	edge, err := start(edgeSettings, "edge-")
	if err != nil {
		return err
	}
	defer edge.Close()

	if err := tour(ctx, owner, edge, out); err != nil && ctx.Err() == nil {
		return err
	}
	if ctx.Err() == nil {
		printAddresses(out, owner, edge)
	}
	select {
	case <-ctx.Done():
	case <-owner.Stopping():
	case <-edge.Stopping():
	}
	fmt.Fprintln(out, "\nStopping both nodes.")
	return nil
}

// start starts a node whose ports are set by the flags with this prefix.
func start(s settings.Settings, prefix string) (*host.Node, error) {
	node, err := host.Start(s, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if taken, ok := errors.AsType[*host.PortInUseError](err); ok {
		taken.Flag = prefix + taken.Flag
		return nil, fmt.Errorf("%w, as in: make run FLAGS='--%s 0'", taken, taken.Flag)
	}
	return node, err
}

func printAddresses(out io.Writer, owner, edge *host.Node) {
	fmt.Fprintln(out, "\nBoth nodes stay up. Connect with any Redis client, or over WebSocket:")
	for i, node := range []*host.Node{owner, edge} {
		_, port, _ := net.SplitHostPort(node.Addr())
		fmt.Fprintf(out, "  %-5s  redis-cli -p %s   %s   token %s\n", []string{"owner", "edge"}[i], port, node.WebSocketURL(), node.Token())
	}
	fmt.Fprintf(out, "Watch them in a browser:\n  owner  %s\n  edge   %s\n", owner.DashboardURL(), edge.DashboardURL())
	fmt.Fprintf(out, "At the edge, SELECT %d is its local space. Press Ctrl-C to stop.\n", localSpace)
}
