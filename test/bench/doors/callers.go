//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
)

const (
	// patience ends a load whose server has stopped answering.
	patience = 30 * time.Second
	// ackBytes is how often the clients acknowledge.
	ackBytes = 64 << 10
)

// A job is a command, and its reply: "OK", another string, or a list of them.
type job struct {
	command []string
	reply   any
}

func (j job) words() (words [][]byte) {
	for _, word := range j.command {
		words = append(words, []byte(word))
	}
	return words
}

func (j job) writeReply(out engine.Reply) {
	switch list, isList := j.reply.([]string); {
	case isList:
		frame.Texts(out, job{command: list}.words())
	case j.reply == "OK":
		out.Status("OK")
	default:
		out.BulkString(j.reply.(string))
	}
}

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

func overRESP(address string, j job, batch int) dialer {
	var requests, answers resp.Writer
	for range batch {
		requests.Command(j.words())
		j.writeReply(&answers)
	}
	replies := string(answers.Buffer)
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
		return caller{func() error { return ask(requests.Buffer, replies) }, func() { conn.Close() }}, ask([]byte("AUTH "+token+"\r\n"), "+OK\r\n")
	}
}

// overWebSocket has a resumable session, as the Go and JavaScript clients do.
func overWebSocket(address string, j job, batch int) dialer {
	words, answers := j.words(), frame.Msgpack.NewEncoder()
	for id := range int64(batch) {
		frame.Begin(answers, "ok", id, 1)
		j.writeReply(answers)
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
			frame.Hello{Token: token}.WriteClient(out)
		})
		if err == nil {
			_, err = sock.Read()
		}
		var received, acknowledged int64
		leave := func() {
			sock.Farewell(nil, nil, false)
			sock.Close()
		}
		return caller{close: leave, call: func() error {
			err := sock.Write(func(out engine.Reply) {
				if (received-acknowledged)*int64(len(want)) >= ackBytes {
					acknowledged = received
					frame.Begin(out, "ack", received, 0)
				}
				for id := range int64(batch) {
					frame.Begin(out, "call", id, 1)
					frame.Texts(out, words)
				}
			})
			var got []byte
			if err == nil {
				got, err = sock.Read()
			}
			received++
			defer sock.Recycle(got)
			return expect(got, want, err)
		}}, err
	}
}

func restAnswer(j job) string {
	answer, _ := json.Marshal(map[string]any{"result": j.reply})
	return string(answer)
}

// overHTTP spells a command of two words as a path, and others as JSON.
func overHTTP(address string, j job) dialer {
	start, body := "GET /"+strings.Join(j.command, "/"), []byte(nil)
	if len(j.command) > 2 {
		start = "POST /"
		body, _ = json.Marshal(j.command)
	}
	request := fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n", start, address, token)
	if body != nil {
		request = fmt.Appendf(request, "Content-Length: %d\r\n", len(body))
	}
	request = append(append(request, "\r\n"...), body...)
	want := restAnswer(j)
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
			return expect(body.Bytes(), want, err)
		}}, nil
	}
}
