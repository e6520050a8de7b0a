package linked

import (
	"strings"
	"testing"
)

const keyReused = `422 {"error":"ERR this Idempotency-Key was already used for a different request"}`

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	edge := owner.startEdge()
	nodes := []*node{owner, edge, edge.startEdge()}
	direct := owner.connect("set seen 1", "rpush jobs a b")
	for i, r := range []struct{ line, body, want string }{
		{"GET /incr/n", "", `200 {"result":1}`},
		{"POST /pipeline", `[["incr","n"],["get","seen"],["incr","m"],["lpop","n"]]`, `200 [{"result":2},{"result":"1"},{"result":1},{"error":"WRONGTYPE...`},
		{"POST /multi-exec", `[["incr","n"],["incr","m"]]`, `200 [{"result":3},{"result":2}]`},
		{"POST /", `["eval","return redis.call('incr', KEYS[1])",1,"n"]`, `200 {"result":4}`},
		{"POST /", `["eval","return redis.call('incr', 'n')",0]`, `200 {"result":5}`},
		{"POST /", `["blpop","jobs",0]`, `200 {"result":["jobs","a"]}`},
		{"POST /", `["quota","q",1,3600000]`, `200 {"result":[1,0,3600000]}`},
	} {
		key := "Idempotency-Key: request " + strings.Repeat("I", i+1)
		direct.do("set seen 1")
		nodes[i%len(nodes)].expectREST(r.line, r.body, r.want, key)
		direct.do("set seen 2")
		for _, n := range nodes {
			n.expectREST(r.line, r.body, r.want, key)
			n.expectREST("GET /incr/other", "", keyReused, key)
			n.expectREST("POST /pipeline", `[["incr","other"],["incr","n"]]`, keyReused, key)
			n.expectREST("POST /multi-exec", `[["incr","other"]]`, keyReused, key)
		}
	}
	direct.expect("mget n m other", `["5" "2" nil$]`)
	direct.expect("flushall", "+OK")
	owner.expectREST("GET /incr/n", "", `200 {"result":1}`, "Idempotency-Key: request I")
	direct.expect("dbsize", "0")
	owner.expectREST("GET /incr/n", "", `400 {"error":"ERR a request may have one Idempotency-Key...`, "Idempotency-Key: "+strings.Repeat("k", 256))
}

func TestIdempotencyKeyBelongsToItsUser(t *testing.T) {
	onOwnerAndEdge(t, func(_ *testing.T, n *node) {
		n.connect("acl setuser ann on >secret ~* +incr", "acl setuser bob on >secret ~* +incr")
		for range 2 {
			n.expectREST("GET /incr/n", "", `200 {"result":1}`, "Idempotency-Key: k", "Authorization: Bearer ann:secret")
			n.expectREST("GET /incr/n", "", `200 {"result":2}`, "Idempotency-Key: k", "Authorization: Bearer bob:secret")
		}
	})
}
