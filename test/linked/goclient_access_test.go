package linked

import (
	"strings"
	"testing"
	"time"

	goclient "github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/runtime/access"
)

func TestGoClientOutlivesAMintedTokenOnlyWithNewOnes(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s", access.MinSecretBytes)
	n, ctx := startOwner(t, "token "+secret), t.Context()
	mint := func() string {
		minted, _ := access.Mint(secret, access.Grant{Rules: "~* +@all", Lifetime: 5 * time.Second}, time.Now())
		return minted
	}
	renewing := must(goclient.Dial(ctx, n.WebSocketURL(), goclient.Options{NewToken: mint}))(t)
	defer renewing.Close()
	fixed := must(goclient.Dial(ctx, n.WebSocketURL(), goclient.Options{Token: mint()}))(t)
	defer fixed.Close()
	added := make(chan struct{})
	go func() {
		defer close(added)
		for _, err := range fixed.Follow(ctx, "s", "0") {
			expectText(t, err, "WRONGPASS the token has expired")
		}
		expectText(t, fixed.Do(ctx, "PING"), "(error) WRONGPASS the token has expired")
		n.Do(ctx, "XADD", "s", "1-1", "f", "v")
	}()
	for entry, err := range renewing.Follow(ctx, "s", "0") {
		expectText(t, must(entry.ID, err)(t), "1-1")
		break
	}
	<-added
}

func TestGoClientFollowEndsWhenItsTokenNoLongerWorks(t *testing.T) {
	t.Parallel()
	c, link := startOwner(t).dialGo(0)
	link.Retarget(startOwner(t, "token another").HTTPAddr())
	link.Mend()
	for _, err := range c.Follow(t.Context(), "s", "0") {
		expectText(t, err, "WRONGPASS ...")
	}
}

func TestGoClientRefusesWhatIsNoNodesURL(t *testing.T) {
	for _, urls := range []string{"", "127.0.0.1:1", "redis://127.0.0.1:1"} {
		_, err := goclient.Dial(t.Context(), urls, goclient.Options{})
		expectText(t, err, "a node's URL is like ws://...")
	}
}
