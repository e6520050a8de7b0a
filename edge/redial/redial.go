// Package redial keeps a resumable session open to a node, on one WebSocket
// after another. Edges and the Go client both link through it.
package redial

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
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

// An End is what a session's messages come from and go to. link.Uplink describes its methods.
type End interface {
	Hello() frame.Hello
	Welcome(answer frame.Hello, now time.Time) (*outbox.Outbox, error)
	// Receive must keep no view of the message.
	Receive(message []byte, now time.Time) error
	Heard(now time.Time)
	Lost(cause error, now time.Time)
}

// A Dialer says where to link, and as what.
type Dialer struct {
	End End
	// URLs are alternatives. One with no path gets /ws.
	URLs  []string
	Token func() string
	// TLS is for wss:// URLs. With nil, the system's authorities are trusted.
	TLS *tls.Config
	// Edge asks for a link between nodes, and not a client's session.
	Edge bool
	// Gate must release each message before it is sent.
	Gate *engine.Log
	Log  *slog.Logger
}

// backOff returns the pause after so many failures in a row. Half of it is
// random, so that the edges of a restarted owner do not return together.
func backOff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	pause := min(maxPause, firstPause<<min(failures-1, 16))
	return pause/2 + rand.N(pause/2)
}

// Run keeps a socket open until ctx is done. It stays with a URL while that works.
func (d *Dialer) Run(ctx context.Context) {
	reported := map[string]string{} // by address
	for choice, failures := 0, 0; ctx.Err() == nil; failures++ {
		address := endpoint(d.URLs[choice%len(d.URLs)])
		var linkedAt time.Time
		err := d.converse(ctx, address, func() {
			linkedAt = time.Now()
			clear(reported)
			d.Log.Info("linked to the upstream", "url", address)
		})
		d.End.Lost(err, time.Now())
		if ctx.Err() == nil && err.Error() != reported[address] {
			reported[address] = err.Error()
			d.Log.Warn("no link to the upstream", "url", address, "cause", err)
		}
		if linkedAt.IsZero() {
			choice++
		} else if time.Since(linkedAt) > steadyAfter {
			failures = 0
		}
		select {
		case <-time.After(backOff(failures)):
		case <-ctx.Done():
		}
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
func (d *Dialer) converse(ctx context.Context, address string, linked func()) error {
	connecting, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	sock, err := socket.Dial(connecting, address, d.TLS)
	if err != nil {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer sock.Close()
	patient := context.AfterFunc(connecting, sock.Abort)
	box, err := d.greet(sock)
	if patient(); err != nil {
		return err
	}
	linked()

	defer sock.SendFrom(box, d.Gate, nil)()
	reading := make(chan struct{})
	defer close(reading)
	helpers.Go(func() {
		select {
		case <-ctx.Done():
			defer time.AfterFunc(goodbyeLimit, sock.Abort).Stop()
			sock.Farewell(box, d.Gate, false)
		case <-reading:
		}
	})
	sock.SilenceLimit, sock.OnBytes = link.SilenceLimit, func() { d.End.Heard(time.Now()) }
	if !d.Edge { // An edge hears the renewals of its lease.
		helpers.Go(sock.KeepAlive)
	}
	for {
		message, err := sock.Read()
		if err == nil {
			err = d.End.Receive(message, time.Now())
		}
		if err != nil {
			return err
		}
		spare.Give(message)
	}
}

func (d *Dialer) greet(sock *socket.Socket) (*outbox.Outbox, error) {
	hello := d.End.Hello()
	hello.Token = d.Token()
	if err := sock.Write(func(out engine.Reply) {
		frame.Begin(out, "hello", 0, 1)
		if d.Edge {
			hello.WriteLink(out)
		} else {
			hello.WriteClient(out)
		}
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
			return d.refusal(f.Text())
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
	return d.End.Welcome(answer, time.Now())
}

func (d *Dialer) refusal(reason []byte) error {
	switch {
	case !d.Edge:
		return engine.Error(reason)
	case bytes.HasPrefix(reason, []byte("READONLY")), bytes.HasPrefix(reason, []byte("CLUSTERDOWN")):
		return fmt.Errorf("the upstream refused the link: %s", reason)
	}
	return fmt.Errorf("the upstream refused the link (check --upstream-token): %s", reason)
}
