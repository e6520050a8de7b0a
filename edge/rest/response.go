package rest

import (
	"net/http"
	"strconv"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/engine/spare"
)

const (
	// keptBytes bounds what a pooled response keeps of a large one.
	keptBytes = 64 << 10
	// keptCalls is the same for the commands of a long pipeline.
	keptCalls = 256
	// unchunkedBytes is how much net/http buffers, and so gives a length by itself.
	unchunkedBytes = 2 << 10
)

// A response collects a request's replies in the format that it asked for.
type response struct {
	engine.Reply
	route     route
	writes    bool // a command may have changed data
	keyReused bool

	calls []engine.Call
	json  results
	resp  resp.Writer
}

func (r *response) begin(q *request) {
	r.route, r.writes, r.keyReused, r.Reply = q.route, false, false, &r.json
	r.json = results{data: r.json.data[:0], left: r.json.left[:0], base64: q.base64}
	r.resp = resp.Writer{Buffer: r.resp.Buffer[:0], Pause: func() {}}
	switch {
	case q.resp:
		r.Reply = &r.resp
	case q.route == pipeline:
		r.json.data = append(r.json.data, '[')
	case q.route == transaction:
		r.json.depth = 1
	}
}

func (r *response) release() {
	clear(r.calls)
	if max(r.size(), cap(r.json.data)+cap(r.resp.Buffer)) > keptBytes || cap(r.calls) > keptCalls {
		for _, piece := range append(r.json.earlier, r.json.data, r.resp.Buffer) {
			spare.Give(piece)
		}
		*r = response{}
	}
}

func (r *response) size() int { return r.json.earlierBytes + len(r.json.data) + r.resp.Len() }

// Error notes the one that refuses a whole request.
func (r *response) Error(message string) {
	r.keyReused = r.keyReused || message == string(engine.ErrKeyReused)
	r.Reply.Error(message)
}

// Full stops a pipeline.
func (r *response) Full() bool { return r.size() > MaxRepliesBytes }

func (r *response) send(w http.ResponseWriter) {
	if r.Reply == &r.json && r.route == pipeline {
		r.json.data = append(r.json.data, ']')
	}
	earlier, body, kind, failure := r.json.earlier, r.json.data, "application/json", r.json.failure
	if r.Reply == &r.resp {
		if earlier, body, kind = r.resp.Spilled, r.resp.Buffer, "application/octet-stream"; earlier == nil && body[0] == '-' {
			failure = string(body[1:])
		}
	}
	// GET can write, and read what is private, so nothing on the way may keep the answer.
	values := []string{kind, "no-store"}
	w.Header()["Content-Type"], w.Header()["Cache-Control"] = values[:1:1], values[1:]
	if r.size() > unchunkedBytes {
		w.Header().Set("Content-Length", strconv.Itoa(r.size()))
	}
	_ = http.NewResponseController(w).SetWriteDeadline(sendDeadline(r.size()))
	if failure != "" && r.route != pipeline {
		w.WriteHeader(statusOf(engine.Error(failure)))
	}
	for _, piece := range earlier {
		_, _ = w.Write(piece)
	}
	_, _ = w.Write(body)
}

func sendDeadline(size int) time.Time {
	return time.Now().Add(sendLimit + time.Duration(size/slowestBytesPerSecond)*time.Second)
}
