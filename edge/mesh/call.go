package mesh

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	// maxCallBytes has room for the largest function library, in base64.
	maxCallBytes = 64 << 20
	// maxReasonBytes of a refusal are repeated.
	maxReasonBytes = 1 << 10
)

// A Method is the name of a question, with its type and that of its answer.
type Method[Question, Answer any] string

// A Refusal is an error that the peer has answered with. After any other, the peer may or may not have acted.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Call asks a peer.
func (m Method[Question, Answer]) Call(ctx context.Context, c *Client, to Peer, question Question) (answer Answer, err error) {
	address, err := to.endpoint("http", string(m))
	if err != nil {
		return answer, err
	}
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header = c.header(to)
	response, err := c.http.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		return answer, failure.Err // The caller knows the URL.
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonBytes))
		return answer, Refusal(strings.TrimSpace(string(reason)))
	}
	return answer, json.NewDecoder(io.LimitReader(response.Body, maxCallBytes)).Decode(&answer)
}

// Serve answers the method's calls. ctx is done when the caller has gone or the server closes.
func (m Method[Question, Answer]) Serve(s *Server, answer func(ctx context.Context, question Question) (Answer, error)) {
	s.routes.HandleFunc("POST "+Prefix+string(m), func(w http.ResponseWriter, r *http.Request) {
		var question Question
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCallBytes)).Decode(&question); err != nil {
			http.Error(w, "the request is malformed: "+err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		if reply, err := answer(ctx, question); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		} else {
			_ = json.NewEncoder(w).Encode(reply)
		}
	})
}
