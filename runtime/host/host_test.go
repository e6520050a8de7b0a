package host_test

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/internal/nodetest"
	"github.com/brinkcache/brink/runtime/settings"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPortInUseNamesItsFlag(t *testing.T) {
	_, port, _ := net.SplitHostPort(nodetest.Start(t).Addr())
	s := settings.Default()
	s.Port, _ = strconv.Atoi(port)
	s.HTTPPort = 0
	if _, err := host.Start(s, nil); err == nil || !strings.Contains(err.Error(), "already in use") || !strings.HasSuffix(err.Error(), "--port") {
		t.Errorf("got %v", err)
	}
}

func TestJanitorExpiresKeysThatNoOneReads(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Expect("SET k v PX 1", "+OK")
	c.Await("INFO stats", `...expired_keys:1\r...`)
}

func TestShutdownAsksTheOwnerToClose(t *testing.T) {
	node := nodetest.Start(t)
	c := nodetest.Dial(t, node)
	c.Send("SET k v", "SHUTDOWN NOSAVE", "PING")
	c.Receive("+OK")
	c.ExpectClosed()
	<-node.Stopping()
}

func TestCloseSendsWhatIsOwed(t *testing.T) {
	const size = 20 << 20
	node := nodetest.Start(t)
	reader, blocked, idle := nodetest.Dial(t, node), nodetest.Dial(t, node), nodetest.Dial(t, node)
	reader.Expect("SETRANGE big "+strconv.Itoa(size-1)+" x", strconv.Itoa(size))
	reader.Send("GET big")
	blocked.Send("BLPOP q 0")
	idle.Await("INFO all", "...blocked_clients:1...cmdstat_get:...")
	idle.Expect("CLIENT PAUSE 100000", "+OK")
	go node.Close()
	blocked.ExpectClosed()
	idle.ExpectClosed()
	if got := len(reader.Next().Text); got != size {
		t.Errorf("got %d bytes", got)
	}
	reader.ExpectClosed()
}

// A slowDisk makes the log record, and tells of each batch.
type slowDisk chan engine.Position

func (d slowDisk) Committed(batch engine.Batch) { d <- batch.Position }

func TestRepliesAndPushesWaitAtTheGate(t *testing.T) {
	node := nodetest.Start(t, "notify-keyspace-events K$")
	dial := func() *nodetest.Conn { return nodetest.Dial(t, node) }
	writer, reader, subscriber, tracker, observer := dial(), dial(), dial(), dial(), dial()
	subscriber.Expect("SUBSCRIBE __keyspace@0__:k", "[...]")
	tracker.Send("HELLO 3", "CLIENT TRACKING ON", "GET k")
	tracker.Receive("%[...]", "+OK", "nil")

	disk := make(slowDisk, 1)
	node.ChangeLog().Subscribe(disk)
	hold := node.ChangeLog().Hold()
	writer.Send("SET k v")
	position := <-disk
	reader.Send("GET k")
	observer.Await("INFO commandstats", "...cmdstat_get:calls=2,...")

	// Those who are killed at the gate must have been sent nothing.
	observer.Expect("CLIENT KILL TYPE pubsub", "1")
	subscriber.ExpectClosed()
	observer.Expect("CLIENT KILL FLAGS t", "1")
	tracker.ExpectClosed()
	observer.Expect("CLIENT KILL "+reader.LocalAddr().String(), "+OK")
	reader.ExpectClosed()

	hold.Release(position)
	writer.Receive("+OK")
}

func TestWhatDependsOnAChangeOfUsersWaitsAtTheGate(t *testing.T) {
	node := nodetest.Start(t)
	writer, observer := nodetest.Dial(t, node), nodetest.Dial(t, node)
	writer.Expect("ACL SETUSER ann on >old +auth", "+OK")
	ann := nodetest.Dial(t, node)
	ann.Expect("AUTH ann old", "+OK")

	disk := make(slowDisk, 1)
	node.ChangeLog().Subscribe(disk)
	hold := node.ChangeLog().Hold()
	writer.Send("ACL SETUSER ann <old >new +echo")
	position := <-disk
	observer.Await("INFO commandstats", "...cmdstat_acl|setuser:calls=2,...")

	expectNothingSent := func(c *nodetest.Conn) {
		t.Helper()
		observer.Expect("CLIENT KILL "+c.LocalAddr().String(), "+OK")
		c.ExpectClosed()
	}
	ann.Send("ECHO allowed")
	for _, c := range [][2]string{
		{"AUTH ann new", "auth:calls=2"}, {"AUTH ann old", "auth:calls=3"}, {"HELLO 3 AUTH ann new", "hello:calls=1"},
		{"ACL GETUSER ann", "acl|getuser:calls=1"}, {"ACL LIST", "acl|list:calls=1"}, {"ACL USERS", "acl|users:calls=1"},
		{"ACL DRYRUN ann echo x", "acl|dryrun:calls=1"},
	} {
		asker := nodetest.Dial(t, node)
		asker.Send(c[0])
		observer.Await("INFO commandstats", "...cmdstat_"+c[1]+",...")
		expectNothingSent(asker)
	}
	expectNothingSent(ann)
	hold.Release(position)
	writer.Receive("+OK")
	observer.Expect("AUTH ann new", "+OK")
}

func TestATransactionSeesItsOwnChangesOfUsers(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Expect("ACL SETUSER bob", "+OK")
	c.Send("MULTI", "ACL SETUSER ann on", "ACL SETUSER ann >secret", "ACL DELUSER bob", "ACL GETUSER bob", "ACL USERS", "EXEC")
	c.Receive("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", `[+OK +OK 1 nil$ ["ann" "default"]]`)
	c.Expect("AUTH ann secret", "+OK")
}
