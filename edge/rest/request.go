package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

const (
	// tokenParameter carries the token for callers that cannot set a header.
	tokenParameter = "_token"
	// trustedBytes are set aside for a body on the word of its Content-Length.
	trustedBytes = 2 << 20
	// drainedBytes of an oversized body are read and dropped before it is refused.
	drainedBytes = 4 * MaxBodyBytes
)

type route uint8

const (
	oneCommand route = iota
	pipeline
	transaction
	eventStream
)

type request struct {
	identity     engine.Identity
	key          string // its Idempotency-Key
	route        route
	commands     [][][]byte
	base64, resp bool
	body, texts  []byte // borrowed, for the commands to be views of
}

func (q *request) release() {
	spare.Give(q.body)
	spare.Give(q.texts)
}

func readRequest(w http.ResponseWriter, r *http.Request) (q request, err error) {
	if q.body, err = readBody(w, r); err != nil {
		return q, err
	}
	var words [][]byte
	switch path := r.URL.EscapedPath(); path {
	case "/pipeline":
		q.route = pipeline
		q.commands, err = q.parseCommands()
	case "/multi-exec":
		q.route = transaction
		q.commands, err = q.parseCommands()
	case "/", "":
		words, err = q.parseCommand()
	default:
		if words, err = parsePath(path); err == nil && startsEvents(words[0]) {
			q.route = eventStream // Its body is no argument.
		} else if err == nil {
			if len(q.body) > 0 {
				words = append(words, slices.Clip(q.body))
			}
			words, err = appendQuery(words, r.URL.RawQuery)
		}
	}
	if err != nil {
		return q, fmt.Errorf("ERR %w", err)
	}
	if words != nil {
		q.commands = [][][]byte{words}
	}
	if q.key, err = readKey(r); err != nil {
		return q, err
	}
	return q, q.readFormat(r)
}

func (q *request) readFormat(r *http.Request) error {
	encoding, format := strings.ToLower(header(r, "Upstash-Encoding")), strings.ToLower(header(r, "Upstash-Response-Format"))
	q.base64, q.resp = encoding == "base64", format == "resp2" && q.route != transaction
	switch {
	case encoding != "" && !q.base64:
		return errors.New("ERR Upstash-Encoding can only be base64")
	case format != "" && format != "json" && format != "resp2":
		return errors.New("ERR Upstash-Response-Format must be json or resp2")
	case q.base64 && format == "resp2":
		return errors.New("ERR Upstash-Encoding: base64 does not go with Upstash-Response-Format: resp2")
	}
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, err error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	tooLarge := r.ContentLength > MaxBodyBytes
	if !tooLarge {
		body, err = readAll(w, r)
		_, tooLarge = errors.AsType[*http.MaxBytesError](err)
	}
	switch {
	case tooLarge:
		if header(r, "Expect") == "" { // A client that is cut off while it sends never reads the reason.
			_, _ = io.CopyN(io.Discard, r.Body, drainedBytes)
		}
		return nil, refuse(http.StatusRequestEntityTooLarge, "ERR the request's body is over the limit of %d bytes", MaxBodyBytes)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "ERR the request's body took too long to arrive")
	case err != nil:
		return nil, fmt.Errorf("ERR the request's body is broken: %w", err)
	}
	return body, nil
}

func readAll(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength < 0 || r.ContentLength > trustedBytes {
		return io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	}
	body := spare.Take(int(r.ContentLength))[:r.ContentLength]
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

func parsePath(path string) ([][]byte, error) {
	path = strings.TrimPrefix(path, "/")
	words := make([][]byte, 0, strings.Count(path, "/")+2)
	text := make([]byte, 0, len(path))
	for segment := range strings.SplitSeq(path, "/") {
		word, err := url.PathUnescape(segment)
		if err != nil {
			return nil, err
		}
		start := len(text)
		text = append(text, word...)
		words = append(words, text[start:len(text):len(text)])
	}
	return words, nil
}

// appendQuery keeps the order of the pairs, which url.Values would lose. A name alone is one word.
func appendQuery(words [][]byte, query string) ([][]byte, error) {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		for i, part := range strings.SplitN(pair, "=", 2) {
			word, err := url.QueryUnescape(part)
			if err != nil {
				return nil, fmt.Errorf("the query has an %w", err)
			}
			if i == 0 && word == tokenParameter {
				break
			}
			words = append(words, []byte(word))
		}
	}
	return words, nil
}

func (q *request) parseCommand() ([][]byte, error) {
	if commands, ok := q.skimCommands(false); ok && utf8.Valid(q.body) {
		return commands[0], nil
	}
	var values []json.RawMessage
	if err := parseJSON(q.body, &values, `an array such as ["GET", "key"]`); err != nil {
		return nil, err
	}
	return wordsOf(values)
}

func (q *request) parseCommands() ([][][]byte, error) {
	if commands, ok := q.skimCommands(true); ok && utf8.Valid(q.body) {
		return commands, nil
	}
	var all [][]json.RawMessage
	err := parseJSON(q.body, &all, `an array of commands such as [["GET", "key"]]`)
	if err == nil && len(all) == 0 {
		err = errors.New("the request has no commands")
	}
	if err != nil {
		return nil, err
	}
	commands := make([][][]byte, len(all))
	for i, values := range all {
		if commands[i], err = wordsOf(values); err != nil {
			return nil, fmt.Errorf("command %d: %w", i+1, err)
		}
	}
	return commands, nil
}

func parseJSON(body []byte, into any, shape string) error {
	if !utf8.Valid(body) { // The decoder would quietly replace those bytes.
		return errors.New("malformed JSON: it is not UTF-8; send binary data as the body of /set/KEY")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	err := json.Unmarshal(body, into)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is && len(body) > 0 {
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	if err != nil {
		return errors.New("the body must be " + shape)
	}
	return nil
}

// wordsOf keeps a number's digits as they were sent.
func wordsOf(values []json.RawMessage) ([][]byte, error) {
	if len(values) == 0 {
		return nil, errors.New("the command is empty")
	}
	words := make([][]byte, len(values))
	for i, value := range values {
		switch first := value[0]; {
		case first == '{' || first == '[' || first == 'n':
			return nil, fmt.Errorf("argument %d must be a string, a number or a boolean", i)
		case first != '"':
			words[i] = value
		case bytes.IndexByte(value, '\\') < 0:
			words[i] = value[1 : len(value)-1]
		default:
			var text string
			if err := json.Unmarshal(value, &text); err != nil {
				return nil, err
			}
			words[i] = []byte(text)
		}
	}
	return words, nil
}
