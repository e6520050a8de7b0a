package rest

import (
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
)

func TestNodeThatCannotServeIsNoBadRequest(t *testing.T) {
	for message, want := range map[engine.Error]int{"STALE x": 503, "CLUSTERDOWN x": 503, "CROSSSLOT x": 400} {
		if got := statusOf(message); got != want {
			t.Errorf("%s has the status %d", message, got)
		}
	}
}

func TestALongBodyArrivesWhole(t *testing.T) {
	const count = 40
	value := strings.Repeat("x", 100_000)
	for resp, want := range map[bool]string{
		false: `[{"result":[` + strings.Repeat(`"`+value+`",`, count) + `1]},{"result":null}]`,
		true:  "*41\r\n" + strings.Repeat("$100000\r\n"+value+"\r\n", count) + ":1\r\n$-1\r\n",
	} {
		r, sent := new(response), httptest.NewRecorder()
		r.begin(&request{route: pipeline, resp: resp})
		r.Array(count + 1)
		for range count {
			r.Bulk([]byte(value))
		}
		r.Int(1)
		r.Null()
		if r.send(sent); sent.Body.String() != want || sent.Header().Get("Content-Length") != strconv.Itoa(len(want)) {
			t.Errorf("with RESP %t: %d bytes, declared as %s, want %d", resp, sent.Body.Len(), sent.Header().Get("Content-Length"), len(want))
		}
		if held := cap(r.json.data) + cap(r.resp.Buffer); held > 2*pieceBytes {
			t.Errorf("with RESP %t, one buffer grew to %d bytes", resp, held)
		}
	}
}
