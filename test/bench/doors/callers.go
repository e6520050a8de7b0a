//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

// patience ends a load whose server has stopped answering.
const patience = 30 * time.Second

// A caller is one connection. call sends a batch, and checks every byte of the answers.
type caller struct {
	call  func() error
	close func()
}

type dialer func() (caller, error)

func expect(got []byte, want string, err error) error {
	if err == nil && string(got) != want {
		return fmt.Errorf("got %.200q", got)
	}
	return err
}

func dialTCP(address string) (net.Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

// overRESP also stores the key.
func overRESP(address string, batch int) dialer {
	requests := []byte(strings.Repeat(fmt.Sprintf("*2\r\n$3\r\nGET\r\n$%d\r\n%s\r\n", len(key), key), batch))
	replies := strings.Repeat(fmt.Sprintf("$%d\r\n%s\r\n", len(value), value), batch)
	return func() (caller, error) {
		conn, err := dialTCP(address)
		if err != nil {
			return caller{}, err
		}
		buffer := make([]byte, len(replies))
		ask := func(request []byte, want string) error {
			_, err := conn.Write(request)
			if err == nil {
				_, err = io.ReadFull(conn, buffer[:len(want)])
			}
			return expect(buffer[:len(want)], want, err)
		}
		return caller{func() error { return ask(requests, replies) }, func() { conn.Close() }},
			ask(fmt.Appendf(nil, "AUTH %s\r\nSET %s %s\r\n", token, key, value), "+OK\r\n+OK\r\n")
	}
}

func overWebSocket(address string, batch int) dialer {
	words, answers := [][]byte{[]byte("GET"), []byte(key)}, frame.Msgpack.NewEncoder()
	for id := range int64(batch) {
		frame.Begin(answers, "ok", id, 1)
		answers.BulkString(value)
	}
	want := string(answers.Bytes())
	return func() (caller, error) {
		sock, err := socket.Dial(context.Background(), "ws://"+address+"/ws", nil)
		if err != nil {
			return caller{}, err
		}
		sock.SetDeadline(time.Now().Add(patience))
		err = sock.Write(func(out engine.Reply) {
			frame.Begin(out, "hello", 0, 1)
			out.Map(1)
			out.BulkString("token")
			out.BulkString(token)
		})
		if err == nil {
			_, err = sock.Read()
		}
		return caller{close: sock.Close, call: func() error {
			err := sock.Write(func(out engine.Reply) {
				for id := range int64(batch) {
					frame.Begin(out, "call", id, 1)
					frame.Texts(out, words)
				}
			})
			var got []byte
			if err == nil {
				got, err = sock.Read()
			}
			return expect(got, want, err)
		}}, err
	}
}

func overHTTP(address string) dialer {
	request := fmt.Appendf(nil, "GET /get/%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", key, address, token)
	return func() (caller, error) {
		conn, err := dialTCP(address)
		if err != nil {
			return caller{}, err
		}
		responses, body := bufio.NewReader(conn), new(bytes.Buffer)
		return caller{close: func() { conn.Close() }, call: func() error {
			if _, err := conn.Write(request); err != nil {
				return err
			}
			response, err := http.ReadResponse(responses, nil)
			if body.Reset(); err == nil {
				_, err = body.ReadFrom(response.Body)
			}
			return expect(body.Bytes(), restAnswer, err)
		}}, nil
	}
}
