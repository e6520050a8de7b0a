package linked

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/access"
)

// secret is a node's token that is long enough to sign with.
const secret = "a-token-long-enough-to-sign-with"

func mint(t *testing.T, rules string, lifetime time.Duration) string {
	return must(access.Mint(secret, access.Grant{Subject: "t", Rules: rules, Lifetime: lifetime}, time.Now()))(t)
}

// onEachRole runs a test at an owner, at its edge, and at an edge of that. admin is a client of the owner.
func onEachRole(t *testing.T, test func(t *testing.T, n *node, admin *client)) {
	t.Parallel()
	for depth, name := range []string{"owner", "edge", "chained edge"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startOwner(t, "user ann on >pw ~a* &a* +@all", "user bob on >pw ~b* +@all db=1", "user open on nopass ~* +@all")
			nodes := []*node{n}
			for range depth {
				n = n.startEdge()
				nodes = append(nodes, n)
			}
			admin := nodes[0].connect()
			for _, each := range nodes {
				c := each.connect()
				c.expect("config set token "+secret, "+OK")
			}
			test(t, n, admin)
		})
	}
}

func (n *node) connectAs(credentials string) *client {
	n.t.Helper()
	c := n.connectStranger()
	c.expect("auth "+credentials, "+OK")
	return c
}

func (n *node) openAs(token string) *socket {
	n.t.Helper()
	s := n.dial("brink.v1.json")
	s.send(`['hello',0,{'token':'` + token + `'}]`)
	s.expect(`['ok',0,...`)
	return s
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func TestEveryDoorAppliesTheSameRights(t *testing.T) {
	onEachRole(t, func(t *testing.T, n *node, admin *client) {
		admin.expect("mset a 1 x 2", "+OK")
		n.connectAs(secret).expect("mget a x", `["1" "2"]`) // An edge now has copies of both.
		minted := mint(t, "~a* &a* +@all", time.Minute)
		for auth, token := range map[string]string{"ann pw": "ann:pw", minted: minted} {
			c := n.connectAs(auth)
			c.send("set a 1", "get x", "get a", "set x 1", "keys *", `eval "return redis.call('get','x')" 0`, `eval_ro "return redis.call('get','x')" 0`)
			c.expectNext("+OK", "-NOPERM...", `"1"`, "-NOPERM...", `["a"]`, "-ERR ACL failure...", "-ERR ACL failure...")

			s := n.openAs(token)
			s.send(`['call',1,['get','x']]`, `['follow',2,'x','$']`, `['watch',3,['get','x']]`, `['call',4,['reset']]`,
				`['call',5,['auth','open','any']]`, `['call',6,['get','x']]`, `['watch',7,['get','a']]`)
			s.expect(`['err',1,'NOPERM...`, `['err',2,'NOPERM...`, `['err',3,'NOPERM...`, `['ok',4,...`,
				`['err',5,'WRONGPASS...`, `['err',6,'NOPERM...`, `['ok',7,null]`, `['value',7,'1']`)

			n.expectREST("GET /get/a", "", `200 {"result":"1"}`, bearer(token))
			n.expectREST("GET /get/x", "", `400 {"error":"NOPERM...`, bearer(token))
			n.expectREST("GET /get/x", "", `200 {"result":"2"}`, bearer(secret)) // The same pooled session.
			n.expectREST("POST /multi-exec", `[["set","a",9],["set","x",9]]`, `400 {"error":"EXECABORT...`, bearer(token))
			n.expectREST("GET /subscribe/x", "", `400 {"error":"NOPERM...`, bearer(token))

			link := n.dial("brink.v1")
			link.send(`['hello',0,{'token':'` + token + `','edge':true}]`)
			link.expect(`['err',0,'NOPERM only the node...`)
		}
		n.connectAs(minted).expect("acl setuser mine on nopass", "-NOPERM...")
		n.expectREST("GET /set/b/1", "", `200 {"result":"OK"}`, bearer("bob:pw"))
		n.expectREST("GET /get/b", "", `200 {"result":null}`, bearer(secret))
		n.expectREST("GET /get/a", "", `401 {"error":"WRONGPASS...`, bearer("open:"))
		admin.send("mget a x", "select 1", "get b")
		admin.expectNext(`["1" "2"]`, "+OK", `"1"`)
	})
}

func TestAChangeOfUsersReachesEveryNode(t *testing.T) {
	onEachRole(t, func(_ *testing.T, n *node, admin *client) {
		n.connectAs(secret).expect("acl setuser new on >pw ~k* &* +@all", "+OK")
		c, subscriber, s := n.connectAs("new pw"), n.connectAs("new pw"), n.openAs("new:pw")
		admin.expect("mset k1 1 k2 2", "+OK")
		c.expect("get k1", `"1"`)
		subscriber.expect("subscribe c", `["subscribe" "c" 1]`)
		for _, id := range []string{"1", "2"} {
			s.send(`['watch',` + id + `,['get','k` + id + `']]`)
			s.expect(`['ok',`+id+`,null]`, `['value',`+id+`,'`+id+`']`)
		}
		s.send(`['follow',3,'k3','$']`)
		s.expect(`['ok',3,null...`)

		admin.send("acl setuser new resetkeys ~k2 resetchannels", "mset k1 secret k2 shown", "xadd k3 * f secret", "publish c secret")
		admin.expectNext("+OK", "+OK", `"...`, "...")
		s.expect(`['err',...`, `['err',...`, `['value',2,'shown']`)
		c.expect("get k1", "-NOPERM...")
		subscriber.expectClosed()

		admin.expect("acl deluser new", "1")
		c.expectClosed()
		s.expect(`['err',2,'NOPERM the user has been deleted or turned off']`)
		n.expectREST("GET /get/k2", "", `401 ...`, bearer("new:pw"))
	})
}

func TestExpiryEndsWhatIsOpen(t *testing.T) {
	onEachRole(t, func(t *testing.T, n *node, _ *client) {
		minted := mint(t, "~* &* +@all", 5*time.Second)
		subscriber, s := n.connectAs(minted), n.openAs(minted)
		subscriber.expect("subscribe c", `["subscribe" "c" 1]`)
		s.send(`['follow',1,'s','$']`)
		s.expect(`['ok',1,null...`)
		events := n.request("GET /subscribe/c", nil, bearer(minted))
		n.expectREST("GET /blpop/l/0", "", `401 {"error":"WRONGPASS the token has expired"}`, bearer(minted))

		s.expect(`['err',1,'WRONGPASS the token has expired']`)
		subscriber.expectClosed()
		if text := must(io.ReadAll(events.Body))(t); events.StatusCode != http.StatusOK || !strings.Contains(string(text), "subscribe,c") {
			t.Errorf("the events were %s %q", events.Status, text)
		}
		n.expectREST("GET /get/k", "", `401 {"error":"WRONGPASS the token has expired"}`, bearer(minted))
		n.expectREST("GET /get/k", "", `200 {"result":null}`, bearer(secret))
	})
}

func TestTheOwnerChecksAgain(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "user ann on >pw ~a* +@all")
	link := owner.dial("brink.v1")
	link.send(`['hello',0,{'token':'` + token + `','edge':true}]`)
	link.expect(`['ok',0,...`)
	for frame, want := range map[string]string{
		`['set','x','1'],'ann','',0`:             "NOPERM No permissions to access a key",
		`['set','a','1'],'gone','',0`:            "NOPERM the user has been deleted",
		`['set','a','1'],'token:t','~* +@all',1`: "WRONGPASS the token has expired",
	} {
		link.send(`['run',1,2,0,3,[],[],` + frame + `]`)
		for !bytes.Contains(must(link.readMessage())(t), []byte(want)) { // The link also brings users and a map.
		}
	}
	owner.connect().expect("dbsize", "0")
}

func TestANodeWithoutATokenIsOpenOnlyOverRESP(t *testing.T) {
	t.Parallel()
	n := startOwner(t, "token ", "user ann on >pw ~a* +@all")
	s := n.openAs("ann:pw")
	s.send(`['call',1,['auth','default','any']]`, `['call',2,['get','x']]`)
	s.expect(`['err',1,'WRONGPASS...`, `['err',2,'NOPERM...`)
	n.expectREST("GET /get/x", "", "401 ...", bearer("default:any"))
}

func TestOnlyItsOwnIdentityResumesASession(t *testing.T) {
	t.Parallel()
	n := startOwner(t, "user ann on >pw ~a* +@all")
	first := n.dial("brink.v1.json")
	first.send(`['hello',0,{'token':'` + token + `','resumable':true}]`)
	_, rest, _ := strings.Cut(strings.ReplaceAll(first.read(), `"`, "'"), "'session':'")
	name, _, _ := strings.Cut(rest, "'")
	if name == "" {
		t.Fatal("the session has no name")
	}
	second := n.dial("brink.v1.json")
	second.send(`['hello',0,{'token':'ann:pw','session':'` + name + `','received':0}]`)
	second.expect(`['ok',0,...`)
	second.send(`['call',1,['acl','whoami']]`)
	second.expect(`['ok',1,'ann']`)
}

func TestUsersSurviveInAStore(t *testing.T) {
	t.Parallel()
	lines := []string{"dir " + t.TempDir(), "space 0 cache", "user fixed on >pw ~a +get"}
	n := startOwner(t, lines...)
	n.connect("acl setuser early on >pw ~a +get", "acl setuser gone on >pw", "save",
		"acl setuser late on >pw ~a +get", "acl deluser gone", "acl setuser fixed +set")
	for range 2 {
		n.Close()
		n = startOwner(t, lines...)
		n.connect("save").expect("acl users", `["default" "early" "fixed" "late"]`)
		for _, name := range []string{"early", "late", "fixed"} {
			c := n.connectAs(name + " pw")
			c.send("get a", "set a 1")
			c.expectNext("nil$", "-NOPERM...")
		}
	}
}
