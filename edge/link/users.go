package link

import (
	"maps"
	"strings"
	"sync"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

// Users returns the node's users.
func (all *Downlinks) Users() *acl.Users { return all.config.Users }

// sendUsers queues a change of users. It arrives ahead of any later lease, so
// an edge that answers a read has rights that are no older than its copies.
func (d *Downlink) sendUsers(change acl.Change) {
	d.box.Write(change.Needs, func(out engine.Reply) {
		out.Array(3)
		out.BulkString("users")
		out.Bool(change.Whole)
		out.Map(len(change.Rules))
		for name, rules := range change.Rules {
			out.BulkString(name)
			out.BulkString(strings.Join(rules, " "))
		}
	})
}

// A userSource is the one link whose users an edge has. Were it to take them
// from all, an owner that lags would bring back a right that is gone.
type userSource struct {
	mu   sync.Mutex
	from *Uplink
}

func (l *Uplink) takeUsers(f *frame.Frame) error {
	u, change := l.up, acl.Change{Whole: f.Bool(), Rules: map[string][]string{}}
	for range f.Map() {
		name := string(f.Text())
		change.Rules[name] = strings.Fields(string(f.Text()))
	}
	if f.Err() != nil || u.member() {
		return f.Err()
	}
	u.users.mu.Lock()
	defer u.users.mu.Unlock()
	if change.Whole || l.users == nil {
		l.users = map[string][]string{}
	}
	maps.Copy(l.users, change.Rules)
	maps.DeleteFunc(l.users, func(_ string, rules []string) bool { return len(rules) == 0 })
	if l != u.users.from {
		return u.takeHomeUsers()
	}
	return u.config.Downlinks.config.Users.Apply(change)
}

// followUsers takes the users of a new home.
func (u *Upstream) followUsers() {
	u.users.mu.Lock()
	defer u.users.mu.Unlock()
	_ = u.takeHomeUsers() // Rules that this edge cannot read end the link when they next change.
}

func (u *Upstream) takeHomeUsers() error {
	home := u.Home()
	if home == u.users.from || home.users == nil {
		return nil
	}
	u.users.from = home
	return u.config.Downlinks.config.Users.Apply(acl.Change{Whole: true, Rules: maps.Clone(home.users)})
}
