package edge

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/jobs"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/redial"
	"github.com/brinkcache/brink/edge/wsdoor"
)

// A Driver runs a Node on real sockets.
type Driver struct {
	door       *wsdoor.Server
	upstream   *link.Upstream
	stop       context.CancelFunc
	goroutines sync.WaitGroup
}

// Start runs the node, whose clock must be the machine's. An edge links to its upstream in the background.
// upstreamTLS is nil to trust the system's authorities.
func (n *Node) Start(version string, upstreamTLS *tls.Config) *Driver {
	ctx, stop := context.WithCancel(context.Background())
	queue := new(jobs.Queue)
	n.guests.Go = func(run func()) { queue.Go(nil, run) } // Each guest waits for its own.
	d := &Driver{door: wsdoor.NewServer(n.guests, version, queue), stop: stop}
	d.goroutines.Go(func() {
		timer := time.NewTimer(0)
		defer timer.Stop()
		for receives(ctx, timer.C) {
			timer.Reset(n.Tick())
		}
	})
	d.goroutines.Go(func() {
		for receives(ctx, n.work) {
			n.Step()
		}
	})
	if n.upstream != nil {
		d.upstream = n.upstream
		n.upstream.Connect(d.dialer(ctx, redial.Dialer{
			Token: n.config.UpstreamToken, TLS: upstreamTLS, Edge: true, Gate: n.config.Engine.Log(), Log: n.config.Log,
		}))
	}
	return d
}

func (d *Driver) dialer(ctx context.Context, template redial.Dialer) link.Dial {
	return func(l *link.Uplink, urls []string) (stop func()) {
		linking, stop := context.WithCancel(ctx)
		dialer := template
		dialer.End, dialer.URLs = l, urls
		d.goroutines.Go(func() {
			l.Turn.Lock()
			defer l.Turn.Unlock()
			dialer.Run(linking)
		})
		return stop
	}
}

// receives waits for a value, and returns false if ctx is done first.
func receives[T any](ctx context.Context, values <-chan T) bool {
	select {
	case <-values:
		return true
	case <-ctx.Done():
		return false
	}
}

// Handler returns the handler of /ws.
func (d *Driver) Handler() http.Handler { return d.door }

// Close ends all sockets and waits for the driver's goroutines. End the host's sessions first.
func (d *Driver) Close() {
	d.door.Close()
	if d.upstream != nil {
		d.upstream.Connect(nil)
	}
	d.stop()
	d.goroutines.Wait()
}
