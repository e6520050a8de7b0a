package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/runtime/host"
)

// connectLimit keeps a wrong address from looking like a slow command.
const connectLimit = 10 * time.Second

func callCommand() *cli.Command {
	return &cli.Command{
		Name:      "call",
		Usage:     "run one command on a node",
		ArgsUsage: "COMMAND [ARGUMENT...]",
		Description: "Flags go before the command. The exit status is 1 if the reply is an error.\n\n" +
			"brink call SET greeting hello\n" +
			"brink call --url ws://localhost:7379 --token secret GET greeting\n" +
			"brink call SUBSCRIBE news",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "url", Value: "redis://127.0.0.1:6379",
				Usage: "The node's `URL`: redis://, ws:// or http://, or with TLS rediss://, wss:// or https://. A path such as /2 names a space."},
			&cli.StringFlag{Name: "token", Sources: cli.EnvVars("BRINK_TOKEN"), Usage: "The node's `TOKEN`, a minted one, or NAME:PASSWORD."},
			authoritiesFlag(),
			&cli.BoolFlag{Name: "raw", Usage: "Print values as they are, one a line, for another program."},
		},
		StopOnNthArg: new(1),
		Action:       call,
	}
}

// A remoteCall is a command, and the node to run it on.
type remoteCall struct {
	url   *url.URL
	token string
	space int
	tls   *tls.Config
	words []string
}

func (c *remoteCall) is(names ...string) bool {
	return slices.Contains(names, strings.ToLower(c.words[0]))
}

func (c *remoteCall) listens() bool { return c.is("subscribe", "psubscribe", "ssubscribe", "monitor") }

// aim takes the credentials and the space out of a URL, so that they mean the same at every door.
func (c *remoteCall) aim(address string) (err error) {
	if c.url, err = url.Parse(address); err != nil || c.url.Host == "" {
		return errors.New("--url must look like redis://HOST:6379, ws://HOST:7379 or http://HOST:7379")
	}
	if password, _ := c.url.User.Password(); password != "" {
		c.token = password
	}
	if name := c.url.User.Username(); name != "" && name != "default" {
		c.token = name + ":" + c.token
	}
	c.url.User = nil
	path, overRESP := strings.Trim(c.url.Path, "/"), strings.HasPrefix(c.url.Scheme, "redis")
	if space, err := strconv.Atoi(path); err == nil {
		c.space, c.url.Path = space, ""
	} else if overRESP && path != "" {
		return fmt.Errorf("--url has the path %q, which is not the number of a space", path)
	}
	if c.listens() && !overRESP {
		return fmt.Errorf("%s needs a redis:// URL", strings.ToUpper(c.words[0]))
	}
	return nil
}

func call(ctx context.Context, cmd *cli.Command) (err error) {
	c := remoteCall{token: cmd.String("token"), words: cmd.Args().Slice()}
	if len(c.words) == 0 {
		return errors.New("name a command, as in: brink call GET greeting")
	}
	if err = c.aim(cmd.String("url")); err != nil {
		return err
	}
	if c.tls, err = host.Trust(cmd.String("tls-ca-cert-file")); err != nil {
		return err
	}
	printer := &replyPrinter{out: cmd.Root().Writer}
	var out engine.Reply = printer
	if cmd.Bool("raw") || c.is("info") {
		out = rawPrinter{printer}
	}
	switch c.url.Scheme {
	case "redis", "rediss":
		err = c.overRESP(ctx, out)
	case "ws", "wss":
		err = c.overWebSocket(ctx, out)
	case "http", "https":
		err = c.overREST(ctx, out)
	default:
		return fmt.Errorf("--url has the scheme %q: use redis, ws or http, or with TLS rediss, wss or https", c.url.Scheme)
	}
	if failure, is := errors.AsType[*net.OpError](err); is && failure.Op == "dial" {
		return fmt.Errorf("no node answers at %s (%w): start one with `brink serve`, or name another with --url", c.url.Host, failure.Err)
	}
	if err != nil && strings.Contains(err.Error(), "malformed HTTP") { // net/http has no type for it.
		return errors.New("the server does not speak HTTP: for a node's Redis port use a redis:// URL")
	}
	if err == nil && printer.failed {
		return errors.New("the command failed")
	}
	return err
}

func authoritiesFlag() cli.Flag {
	return &cli.StringFlag{Name: "tls-ca-cert-file", Sources: cli.EnvVars("BRINK_TLS_CA_CERT_FILE"), Usage: "Trust the authorities in this PEM `FILE`, in place of the system's."}
}

// A rawPrinter prints scalars without quotes or labels.
type rawPrinter struct{ *replyPrinter }

func (p rawPrinter) Array(int)               {}
func (p rawPrinter) Map(int)                 {}
func (p rawPrinter) Null()                   { p.BulkString("") }
func (p rawPrinter) Bool(value bool)         { p.Int(engine.OneIf(value)) }
func (p rawPrinter) Int(value int64)         { fmt.Fprintln(p.out, value) }
func (p rawPrinter) Double(value float64)    { p.Bulk(number.AppendFloat(nil, value)) }
func (p rawPrinter) Status(text string)      { p.BulkString(text) }
func (p rawPrinter) Bulk(value []byte)       { p.BulkString(string(value)) }
func (p rawPrinter) BulkString(value string) { _, _ = io.WriteString(p.out, value+"\n") }
