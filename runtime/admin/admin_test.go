package admin_test

import (
	"net"
	"regexp"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDialogues(t *testing.T) { nodetest.Dialogues(t) }

func TestCommandCountsWhatItLists(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Send("COMMAND")
	c.Expect("COMMAND COUNT", strconv.Itoa(len(c.Next().Items)))
}

func TestInfoHasTheRealPort(t *testing.T) {
	node := nodetest.Start(t)
	_, port, _ := net.SplitHostPort(node.Addr())
	nodetest.Dial(t, node).Expect("INFO server", `...tcp_port:`+port+`\r...`)
}

func TestTimeGoesToTheCommandThatSpentIt(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	var lines []string
	for range 10 {
		lines = append(lines, "GET k", "PING")
	}
	lines = append(lines, "SETRANGE k 9000000 x", "PING")
	c.Send(lines...)
	for range lines {
		c.Next()
	}
	c.Send("INFO commandstats")
	if info := c.Next().Text; !regexp.MustCompile(`cmdstat_setrange:calls=1,usec=[1-9]`).MatchString(info) {
		t.Errorf("no time for SETRANGE in\n%s", info)
	}
}
