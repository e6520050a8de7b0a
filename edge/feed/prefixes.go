package feed

import (
	"bytes"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
)

// Changes tells hear of each commit's keys that start with a prefix, and of each flush, until stop is called.
type Changes func(prefix string, hear engine.Follower) (stop func())

// Changes is the Changes of the upstream. Each time that it has been asked for anew, it tells of a flush.
func (r Remote) Changes(prefix string, hear engine.Follower) (stop func()) {
	return r.Upstream.Everywhere(&question{
		ask: func(out engine.Reply, id int64) {
			frame.Begin(out, "changes", id, 1)
			out.BulkString(prefix)
		},
		answer: func(f *frame.Frame) {
			commit := engine.Commit{Flushed: !f.More()}
			for f.More() {
				commit.Spaces, commit.Keys = append(commit.Spaces, int(f.Int())), append(commit.Keys, bytes.Clone(f.Text()))
			}
			hear(commit)
		},
		fail: func(error) {}, // An upstream refuses only a frame that it does not know.
	})
}

// RelayChanges answers an edge's "changes", and calls overflow as Subscribe does. upstream is nil at an owner.
func RelayChanges(changes Changes, upstream *link.Upstream, prefix string, box *outbox.Outbox, id int64, overflow func()) (stop func()) {
	relay := func(commit engine.Commit) {
		if box.Backlog() > outbox.MaxBacklogBytes {
			overflow()
			return
		}
		box.Write(commit.Position, func(out engine.Reply) {
			frame.Begin(out, "more", id, 2*len(commit.Keys))
			for i, key := range commit.Keys {
				out.Int(int64(commit.Spaces[i]))
				out.Bulk(key)
			}
		})
	}
	stop = changes(prefix, relay)
	// The edge may have missed any change until the owner has the request.
	if started := func(error) { relay(engine.Commit{Flushed: true}) }; upstream == nil {
		started(nil)
	} else {
		upstream.RoundTrip(started)
	}
	return stop
}
