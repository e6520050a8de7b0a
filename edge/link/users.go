package link

import (
	"strings"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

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

func (u *Uplink) takeUsers(f *frame.Frame) error {
	change := acl.Change{Whole: f.Bool(), Rules: map[string][]string{}}
	for range f.Map() {
		name := string(f.Text())
		change.Rules[name] = strings.Fields(string(f.Text()))
	}
	if f.Err() != nil {
		return f.Err()
	}
	return u.config.Downlinks.config.Users.Apply(change)
}

// WriteIdentity writes the three elements that say for whom a command is forwarded.
func WriteIdentity(out engine.Reply, identity engine.Identity) {
	out.BulkString(identity.User)
	out.BulkString(identity.Rules)
	out.Int(identity.Expires)
}

// ReadIdentity reads what WriteIdentity wrote.
func ReadIdentity(f *frame.Frame) engine.Identity {
	return engine.Identity{User: string(f.Text()), Rules: string(f.Text()), Expires: f.Int()}
}
