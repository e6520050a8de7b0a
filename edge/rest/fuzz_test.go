package rest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func read(target string, body []byte) (words []string, err error) {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	if r.URL, err = url.ParseRequestURI(target); err != nil {
		return nil, fmt.Errorf("ERR %w", err)
	}
	q, err := readRequest(httptest.NewRecorder(), r)
	if err == nil && (len(q.commands) == 0 || slices.ContainsFunc(q.commands, func(c [][]byte) bool { return len(c) == 0 })) {
		return nil, fmt.Errorf("it was accepted with an empty command: %q", q.commands)
	}
	for _, word := range slices.Concat(q.commands...) {
		words = append(words, string(word))
	}
	return words, err
}

// flatten returns the scalars of a decoded JSON value as text.
func flatten(value any) (words []string) {
	items, isArray := value.([]any)
	if !isArray {
		return []string{fmt.Sprint(value)}
	}
	for _, item := range items {
		words = append(words, flatten(item)...)
	}
	return words
}

// A request is refused with a code, or has commands. A body's words are those that encoding/json finds.
func FuzzRequest(f *testing.F) {
	f.Add("/", []byte(`["SET", "k\u00e9\n", 1.50, true]`))
	f.Add("/pipeline", []byte(`[["GET","a"],["x",-0]]`))
	for _, body := range []string{
		` [ "a\"\\\/\b\f\n\r\t" , -1.5E+3,false ,"é"] `, `["a\"]`, `["a\`, "[\"a\nb\"]", `["\x"]`, `[01]`, `[1,]`, `[,1]`, `[1 2]`, `[tru]`, `[null]`, `[]`, `["a"]]`, `["a"`,
	} {
		f.Add("/", []byte(body))
		f.Add("/pipeline", []byte("[[1],"+body+"]"))
	}
	f.Add("/multi-exec", []byte(`[[],null]`))
	f.Add("/set/a%2Fb?ex=1&_token=t&nx", []byte("\xff"))
	f.Fuzz(func(t *testing.T, target string, body []byte) {
		words, err := read(target, body)
		if err != nil && !strings.HasPrefix(err.Error(), "ERR ") {
			t.Fatal(err)
		}
		if err != nil || !slices.Contains([]string{"/", "/pipeline", "/multi-exec"}, target) {
			return
		}
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		var value any
		if err := decoder.Decode(&value); err != nil || !slices.Equal(words, flatten(value)) || len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
			t.Errorf("got %q, want %q, %v", words, flatten(value), err)
		}
	})
}

// Any bytes come through the path, the body and the query.
func FuzzPath(f *testing.F) {
	f.Add("a/../b c+%\xff", "\x00", "&=?#")
	f.Fuzz(func(t *testing.T, key, value, option string) {
		got, err := read("/set/"+url.PathEscape(key)+"?o="+url.QueryEscape(option), []byte("v"+value))
		if want := []string{"set", key, "v" + value, "o", option}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
