package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
)

func (c *remoteCall) overWebSocket(ctx context.Context, out engine.Reply) error {
	connecting, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	node, err := client.Dial(connecting, c.url.String(), client.Options{Token: c.token, Space: c.space, TLS: c.tls})
	if err != nil {
		return err
	}
	defer node.Close()
	args := make([]any, len(c.words))
	for i, word := range c.words {
		args[i] = word
	}
	node.Do(ctx, args...).Play(out)
	return nil
}

func (c *remoteCall) overREST(ctx context.Context, out engine.Reply) error {
	if c.space != 0 {
		return errors.New("REST runs in the first space that the token allows: for another use a redis:// or ws:// URL")
	}
	if slices.ContainsFunc(c.words, func(word string) bool { return !utf8.ValidString(word) }) {
		return errors.New("an argument is not UTF-8, which JSON cannot carry: use a redis:// or ws:// URL")
	}
	body, _ := json.Marshal(c.words)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Upstash-Response-Format", "resp2")
	request.Close = true
	// Unlike a client, a transport follows no redirect to a host that nobody named.
	response, err := (&http.Transport{DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext, TLSClientConfig: c.tls}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "application/octet-stream" {
		return playRESP(bufio.NewReader(response.Body), out)
	}
	var refusal struct{ Error string }
	_ = json.NewDecoder(response.Body).Decode(&refusal)
	return errors.New(escape(cmp.Or(refusal.Error, "the server is no Brink node: it answered "+response.Status)))
}

func (c *remoteCall) overRESP(ctx context.Context, out engine.Reply) error {
	plain := &net.Dialer{Timeout: connectLimit}
	dial := plain.DialContext
	if c.url.Scheme == "rediss" {
		dial = (&tls.Dialer{NetDialer: plain, Config: c.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(c.url.Hostname(), cmp.Or(c.url.Port(), "6379")))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	replies := bufio.NewReader(conn)
	ask := func(out engine.Reply, words ...string) (refusal string, err error) {
		var request resp.Writer
		request.Array(len(words))
		for _, word := range words {
			request.BulkString(word)
		}
		if _, err = conn.Write(request.Buffer); err != nil {
			return "", err
		}
		noted := &errorNoter{Reply: out}
		err = playRESP(replies, noted)
		return noted.message, err
	}
	if err := c.prepare(func(words ...string) error {
		refusal, err := ask(engine.Discard, words...)
		if refusal != "" {
			return engine.Error(escape(refusal))
		}
		return err
	}); err != nil {
		return err
	}
	refusal, err := ask(out, c.words...)
	if strings.HasPrefix(refusal, "MOVED ") {
		return errors.New("another node of the cluster has that key: name it with --url, or give any node's ws:// URL")
	}
	for listens := refusal == "" && c.listens(); listens && err == nil; {
		if err = playRESP(replies, out); ctx.Err() != nil {
			return nil
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return cmp.Or(context.Cause(ctx), err)
	case c.is("shutdown"):
		return nil
	}
	return errors.New("the node closed the connection")
}

// prepare logs in and selects the space. A token with a colon is tried as a user's first, and then as the node's own.
func (c *remoteCall) prepare(ask func(words ...string) error) (err error) {
	name, password, named := strings.Cut(c.token, ":")
	if named {
		err = ask("AUTH", name, password)
	}
	if _, refused := errors.AsType[engine.Error](err); refused || !named && c.token != "" {
		if ownErr := ask("AUTH", "default", c.token); ownErr == nil || !refused {
			err = ownErr
		}
	}
	if err == nil && c.space != 0 {
		err = ask("SELECT", strconv.Itoa(c.space))
	}
	return err
}

type errorNoter struct {
	engine.Reply
	message string
}

func (n *errorNoter) Error(message string) {
	n.message = message
	n.Reply.Error(message)
}

var errNotRESP = errors.New("the server does not speak RESP2: for a node's HTTP port use a ws:// or http:// URL")

// playRESP reads one reply in RESP2.
func playRESP(r *bufio.Reader, out engine.Reply) error {
	for left := int64(1); left > 0; left-- {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		text := strings.TrimSuffix(line[1:], "\r\n")
		n, err := strconv.ParseInt(text, 10, 64)
		switch kind := line[0]; {
		case kind == '+':
			out.Status(text)
		case kind == '-':
			out.Error(text)
		case err != nil || !strings.ContainsRune(":$*", rune(kind)):
			return errNotRESP
		case kind == ':':
			out.Int(n)
		case n < 0:
			out.Null()
		case kind == '*':
			out.Array(int(n))
			left += n
		default:
			var value bytes.Buffer
			if _, err := io.CopyN(&value, r, n); err != nil {
				return fmt.Errorf("the reply was cut short: %w", err)
			}
			out.Bulk(value.Bytes())
			_, _ = r.Discard(len("\r\n"))
		}
	}
	return nil
}
