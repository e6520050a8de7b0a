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
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/engine/spare"
)

const (
	// patience ends a load whose server has stopped answering.
	patience = 30 * time.Second
	// ackBytes is how often the clients acknowledge.
	ackBytes = 64 << 10
)

// A job is a command, and its reply: "OK", another string, a list of them, or an integer.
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
	switch reply := j.reply.(type) {
	case []string:
		frame.Texts(out, job{command: reply}.words())
	case int:
		out.Int(int64(reply))
	case string:
		if reply == "OK" {
			out.Status(reply)
		} else {
			out.BulkString(reply)
		}
	}
}

// A caller is one connection. call sends a batch, and checks every byte of the answers.
type caller struct {
	call  func() error
	close func()
	limit int // of calls, unless zero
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
	return inTurn(address, slices.Repeat([]job{j}, batch))
}

// inTurn sends one batch after another over RESP, round and round.
func inTurn(address string, batches ...[]job) dialer {
	requests := make([]resp.Writer, len(batches))
	for i, batch := range batches {
		for _, j := range batch {
			requests[i].Command(j.words())
		}
	}
	var answers resp.Writer
	for _, j := range batches[0] {
		j.writeReply(&answers)
	}
	replies := string(answers.Buffer)
	return func() (caller, error) {
		conn, err := dialTCP(address)
		if err != nil {
			return caller{}, err
		}
		buffer, calls := make([]byte, len(replies)+len("+OK\r\n")), 0
		ask := func(request []byte, want string) error {
			_, err := conn.Write(request)
			if err == nil {
				_, err = io.ReadFull(conn, buffer[:len(want)])
			}
			return expect(buffer[:len(want)], want, err)
		}
		return caller{close: func() { conn.Close() }, call: func() error {
			calls++
			return ask(requests[calls%len(requests)].Buffer, replies)
		}}, ask([]byte("AUTH "+token+"\r\n"), "+OK\r\n")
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
		var received, unacknowledged int64 // messages, and bytes
		leave := func() {
			sock.Farewell(nil, nil, false)
			sock.Close()
		}
		return caller{close: leave, call: func() error {
			err := sock.Write(func(out engine.Reply) {
				if unacknowledged >= ackBytes {
					unacknowledged = 0
					frame.Begin(out, "ack", received, 0)
				}
				for id := range int64(batch) {
					frame.Begin(out, "call", id, 1)
					frame.Texts(out, words)
				}
			})
			for rest := want; rest != "" && err == nil; received++ {
				var got []byte
				got, err = sock.Read()
				part := rest[:min(len(got), len(rest))]
				rest, err = rest[len(part):], expect(got, part, err)
				spare.Give(got)
			}
			unacknowledged += int64(len(want))
			return err
		}}, err
	}
}

func restAnswer(j job) string {
	answer, _ := json.Marshal(map[string]any{"result": j.reply})
	return string(answer)
}

// overHTTP spells a lone command of two words as a path, and others as JSON.
func overHTTP(address string, j job, batch int) dialer {
	start, body, want := "GET /"+strings.Join(j.command, "/"), []byte(nil), restAnswer(j)
	if batch > 1 {
		start, want = "POST /pipeline", "["+strings.Repeat(want+",", batch-1)+want+"]"
		body, _ = json.Marshal(slices.Repeat([][]string{j.command}, batch))
	} else if len(j.command) > 2 {
		start = "POST /"
		body, _ = json.Marshal(j.command)
	}
	request := fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n", start, address, token)
	if body != nil {
		request = fmt.Appendf(request, "Content-Length: %d\r\n", len(body))
	}
	request = append(append(request, "\r\n"...), body...)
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

func inProcess(node command.Runner, j job, batch int) dialer {
	var args []any
	for _, word := range j.command {
		args = append(args, word)
	}
	call := func() (err error) {
		for i := 0; i < batch && err == nil; i++ {
			if got := node.Do(context.Background(), args...); !j.isReply(got) {
				err = fmt.Errorf("got %.200v", got)
			}
		}
		return err
	}
	return func() (caller, error) { return caller{call: call, close: func() {}}, nil }
}

func (j job) isReply(got command.Value) bool {
	if list, isList := j.reply.([]string); isList {
		items, _ := got.List()
		return slices.EqualFunc(items, list, isText)
	}
	return isText(got, j.reply.(string))
}

func isText(got command.Value, want string) bool {
	text, _ := got.Text()
	return text == want
}
