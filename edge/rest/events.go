package rest

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/exchange"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/engine"
)

// keepAlive is well within the minute after which proxies tend to cut a silent response.
const keepAlive = 15 * time.Second

func startsEvents(name []byte) bool {
	return engine.Matches(name, "subscribe") || engine.Matches(name, "psubscribe") || engine.Matches(name, "monitor")
}

// stream sends a session's pushes as server-sent events, until either side ends it.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, identity engine.Identity, words [][]byte) error {
	if slices.ContainsFunc(words, func(word []byte) bool { return bytes.ContainsAny(word, ",\r\n") }) {
		return errors.New("ERR an event cannot name a channel or pattern that has a comma or a line break")
	}
	e, err := exchange.Open(s.host, guest.SessionOptions{Identity: identity, Remote: r.RemoteAddr, Local: address}, shapes)
	if err != nil {
		return unavailable(err)
	}
	defer e.Close()
	quiet := time.AfterFunc(keepAlive, e.Wake)
	defer quiet.Stop()

	var data []byte
	started, control := false, http.NewResponseController(w)
	err = e.Listen(r.Context(), words, &e.Values, func() error {
		if !started {
			if len(e.Values.Values) == 0 { // An edge waits for its upstream.
				return nil
			}
			if err := e.Values.Values[0].Err(); err != nil {
				return err
			}
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Cache-Control", "no-store")
			if started = true; r.Method == http.MethodHead {
				return http.ErrBodyNotAllowed
			}
		}
		for _, push := range e.Values.Values {
			data = appendEvent(data, push)
		}
		if len(data) == 0 {
			data = append(data, ":\n\n"...)
		}
		quiet.Reset(keepAlive)
		_ = control.SetWriteDeadline(sendDeadline(len(data)))
		_, err := w.Write(data)
		data, e.Values.Values = nil, nil
		return errors.Join(err, control.Flush())
	})
	if started {
		return nil
	}
	return err
}

// appendEvent joins a push's parts with commas. A part that would break the
// line, or be taken for two, goes as a JSON string, which clients parse back.
func appendEvent(data []byte, push command.Value) []byte {
	data = append(data, "data: "...)
	parts, err := push.Texts()
	if err != nil { // It is MONITOR's reply, or one of its lines, which are escaped already.
		if line := push.String(); line != "OK" {
			return append(append(data, line...), "\n\n"...)
		}
		return append(data, "\"OK\"\n\n"...)
	}
	last := len(parts) - 1
	for _, name := range parts[:last] {
		if strings.ContainsAny(name, ",\r\n") {
			name = strings.ReplaceAll(string(appendText(nil, name)), ",", `\u002c`)
		}
		data = append(append(data, name...), ',')
	}
	if strings.ContainsAny(parts[last], "\r\n") {
		return append(appendText(data, parts[last]), "\n\n"...)
	}
	return append(append(data, parts[last]...), "\n\n"...)
}
