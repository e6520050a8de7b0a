package host_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestRevocationsAndHTTPLoginsWaitAtTheGate(t *testing.T) {
	node := nodetest.Start(t)
	writer, observer := nodetest.Dial(t, node), nodetest.Dial(t, node)
	writer.Expect("ACL SETUSER ann on >secret +@all", "+OK")
	writer.Expect("ACL SETUSER bob on >secret +@all &news", "+OK")
	ann, bob := nodetest.Dial(t, node), nodetest.Dial(t, node)
	ann.Expect("AUTH ann secret", "+OK")
	bob.Expect("AUTH bob secret", "+OK")
	bob.Expect("SUBSCRIBE news", "[...]")

	disk := make(slowDisk, 1)
	node.ChangeLog().Subscribe(disk)
	hold := node.ChangeLog().Hold()
	writer.Send("MULTI", "ACL SETUSER ann off", "ACL SETUSER bob resetchannels", "EXEC")
	position := <-disk
	observer.Await("INFO commandstats", "...cmdstat_acl|setuser:calls=4,...")

	status := make(chan int, 1)
	go func() {
		defer close(status)
		if response, err := http.Get("http://" + node.HTTPAddr() + "/ping?_token=ann:secret"); err == nil {
			status <- response.StatusCode
			_ = response.Body.Close()
		}
	}()
	select {
	case early := <-status:
		t.Fatalf("a login got %d before the change was safe", early)
	case <-time.After(100 * time.Millisecond):
	}
	observer.Expect("INFO clients", "...connected_clients:4...")

	hold.Release(position)
	ann.ExpectClosed()
	bob.ExpectClosed()
	if got := <-status; got != http.StatusUnauthorized {
		t.Errorf("the login got %d", got)
	}
}
