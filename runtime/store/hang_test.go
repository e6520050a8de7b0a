package store_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinkcache/brink/runtime/disk/disktest"
)

func TestDiskIsAtFaultWhileItHangs(t *testing.T) {
	for _, hanging := range []string{"write", "sync"} {
		synctest.Test(t, func(t *testing.T) {
			dir, back := disktest.New(), make(chan struct{})
			n := open(t, dir)
			dir.Before(func(operation, _ string) error {
				if operation == hanging {
					<-back
				}
				return nil
			})
			n.start(n.client, "set k v")
			time.Sleep(4 * time.Second)
			slow := n.Fault()
			time.Sleep(2 * time.Second)
			hung := n.Fault()
			close(back)
			if n.expect("get k", `"v"`); slow != nil || hung == nil || n.Fault() != nil {
				t.Errorf("the fault was %v while a %s was slow, %v while it hung, and %v afterwards", slow, hanging, hung, n.Fault())
			}
		})
	}
}
