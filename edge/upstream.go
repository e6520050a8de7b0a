package edge

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

const (
	// After one attempt at once, the pause doubles from firstPause to maxPause.
	firstPause = 25 * time.Millisecond
	maxPause   = 2 * time.Second
	// steadyAfter is how long a link must last for the next attempt to come at once.
	steadyAfter = time.Second
	// connectLimit bounds the connection and the hello.
	connectLimit = 5 * time.Second
	// goodbyeLimit bounds the wait for the upstream to take note of a shutdown.
	goodbyeLimit = 500 * time.Millisecond
)

// backOff returns the pause after so many failures in a row. Half of it is
// random, so that the edges of a restarted owner do not return together.
func backOff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	pause := min(maxPause, firstPause<<min(failures-1, 16))
	return pause/2 + rand.N(pause/2)
}

// keepLinked keeps a socket open to the upstream. It stays with a URL while that works.
func (d *Driver) keepLinked(ctx context.Context) {
	var reported string
	for choice, failures := 0, 0; ctx.Err() == nil; failures++ {
		address := endpoint(d.node.config.Upstream[choice%len(d.node.config.Upstream)])
		var linkedAt time.Time
		err := d.converse(ctx, address, func() {
			linkedAt, reported = time.Now(), ""
			d.node.config.Log.Info("linked to the upstream", "url", address)
		})
		d.node.uplink.Lost(err, time.Now())
		if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			d.node.config.Log.Warn("no link to the upstream", "url", address, "cause", err)
		}
		if linkedAt.IsZero() {
			choice++
		} else if time.Since(linkedAt) > steadyAfter {
			failures = 0
		}
		receives(ctx, time.After(backOff(failures)))
	}
}

// endpoint adds /ws to a URL that has no path.
func endpoint(address string) string {
	if u, err := url.Parse(address); err == nil && (u.Path == "" || u.Path == "/") {
		u.Path = "/ws"
		return u.String()
	}
	return address
}

// converse carries the link on one socket, and returns why that ended.
func (d *Driver) converse(ctx context.Context, address string, linked func()) error {
	connecting, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	sock, err := socket.Dial(connecting, address)
	if err != nil {
		return err
	}
	defer sock.Close()
	patient := context.AfterFunc(connecting, sock.Abort)
	box, err := d.greet(sock)
	if patient(); err != nil {
		return err
	}
	linked()

	log := d.node.config.Engine.Log()
	defer sock.SendFrom(box, log)()
	reading := make(chan struct{})
	defer close(reading)
	d.goroutines.Go(func() {
		select {
		case <-ctx.Done():
			defer time.AfterFunc(goodbyeLimit, sock.Abort).Stop()
			sock.Farewell(box, log, false)
		case <-reading:
		}
	})
	sock.SilenceLimit, sock.OnBytes = link.SilenceLimit, func() { d.node.uplink.Heard(time.Now()) }
	for {
		message, err := sock.Read()
		if err == nil {
			err = d.node.uplink.Receive(message, time.Now())
		}
		if err != nil {
			return err
		}
	}
}

func (d *Driver) greet(sock *socket.Socket) (*outbox.Outbox, error) {
	hello := d.node.uplink.Hello()
	hello.Token = d.node.config.UpstreamToken()
	if err := sock.Write(func(out engine.Reply) {
		frame.Begin(out, "hello", 0, 1)
		hello.WriteLink(out)
	}); err != nil {
		return nil, err
	}
	message, err := sock.Read()
	if err != nil {
		return nil, err
	}
	var answer frame.Hello
	err = new(frame.Decoder).Each(message, func(f *frame.Frame) error {
		name := f.Text()
		if f.Int(); string(name) == "err" {
			return fmt.Errorf("the upstream refused the link (check --upstream-token): %s", f.Text())
		}
		answer = frame.ReadHello(f)
		return f.Err()
	})
	switch {
	case err != nil:
		return nil, err
	case answer.Session == "":
		return nil, errors.New("the upstream's hello names no session")
	}
	return d.node.uplink.Welcome(answer, time.Now())
}
