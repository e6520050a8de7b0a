package guest

import (
	"errors"
	"fmt"
	"math"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// maxRenewalBytes is more than a message that holds only a renewal can have.
const maxRenewalBytes = 32

type peer struct {
	*visit
	downlink *link.Downlink
	decoder  frame.Decoder
	renewals frame.Decoder // Intercept's
	frames   frame.Encoder // shared by the lanes, each of which flushes before the next runs
	feeds    feeds
	lanes    map[int64]*edgeLane
	stirred  stirred
	fetches  queue[link.Name]
	wasGone  bool
}

// NewPeer returns a guest that is an edge.
func NewPeer(node *Node, line Line) Guest {
	downlink := node.Downlinks.Open(node.Clock())
	p := &peer{
		visit: &visit{Line: line, node: node, box: downlink.Outbox()}, downlink: downlink, lanes: map[int64]*edgeLane{},
		frames: frame.Exact.NewEncoder(), decoder: frame.Decoder{Format: frame.Exact}, renewals: frame.Decoder{Format: frame.Exact},
	}
	remote, _ := line.Addresses()
	downlink.SetAddress(remote)
	p.note("an edge has linked")
	return p
}

func (p *peer) note(message string) {
	remote, _ := p.Addresses()
	p.node.Log.Info(message, "address", remote)
}

var errFirstOnly = errors.New("only the first frame is of interest")

// Intercept answers a renewal at once, so that no slow command costs the edge
// its lease. That of an edge which does not read waits its turn.
func (p *peer) Intercept(message []byte, received int64) (renewed bool) {
	if len(message) > maxRenewalBytes || p.box.Backlog() > outbox.MaxBacklogBytes {
		return false
	}
	_ = p.renewals.Each(message, func(f *frame.Frame) error {
		if renewed = string(f.Text()) == "renew"; renewed {
			p.downlink.Renew(f.Int(), received, p.node.Clock())
		}
		return errFirstOnly
	})
	return renewed
}

func (p *peer) Hungry() bool { return p.fetches.len() == 0 && !p.crowded() }

func (p *peer) Receive(message []byte) error {
	var args arena
	return p.decoder.Each(message, func(f *frame.Frame) error { return errors.Join(p.handle(f, &args), f.Err()) })
}

func (p *peer) handle(f *frame.Frame, args *arena) error {
	switch name := f.Text(); string(name) {
	case "run":
		p.run(f, args)
	case "unblock":
		p.order(f.Int(), task{order: (*edgeLane).unblock})
	case "close":
		p.order(f.Int(), task{order: (*edgeLane).leave})
	case "fetch":
		p.fetches.push(link.ReadName(f))
	case "forget":
		p.downlink.Forget(link.ReadName(f))
	case "renew":
		p.downlink.Renew(f.Int(), 0, p.node.Clock())
	case "synced":
		p.downlink.Synced(f.Int(), p.node.Clock())
	case "cancel":
		p.feeds.stop(f.Int())
	case "ping":
		p.ping(f.Int())
	case "subscribe":
		return p.subscribe(f.Int(), f.Int(), string(f.Text()))
	case "changes":
		id, prefix := f.Int(), string(f.Text())
		return p.feeds.start(id, math.MaxInt, func(func()) func() {
			return feed.RelayChanges(p.node.Changes, p.node.Uplink, prefix, p.box, id, p.End)
		})
	case "page", "tail", "watch":
		id := f.Int()
		if err := p.startFeed(string(name), id, f); err != nil {
			p.refuse(id, err)
		}
	default:
		return fmt.Errorf("unknown frame %s", engine.Quote(name))
	}
	return nil
}

func (p *peer) refuse(id int64, err error) {
	if id != frame.Unheard {
		p.box.Write(0, func(out engine.Reply) { frame.Refuse(out, id, engine.Message(err)) })
	}
}

// ping answers once the owner has all that came before.
func (p *peer) ping(id int64) {
	answer := func(err error) {
		if err != nil {
			p.refuse(id, err)
		} else {
			p.box.Write(0, func(out engine.Reply) { frame.Begin(out, "ok", id, 0) })
		}
	}
	if p.node.Uplink == nil {
		answer(nil)
	} else {
		p.node.Uplink.RoundTrip(answer)
	}
}

func (p *peer) subscribe(id, kind int64, name string) error {
	if kind < 0 || kind >= int64(pubsub.Kinds) {
		return errors.New("unknown kind of subscription")
	}
	return p.feeds.start(id, math.MaxInt, func(func()) func() {
		return feed.Subscribe(p.node.Broker, pubsub.Kind(kind), name, p.box, id, p.End)
	})
}

func (p *peer) hasSpace(space int) bool { return space >= 0 && space < p.node.Engine.Spaces() }

func (p *peer) startFeed(kind string, id int64, f *frame.Frame) error {
	hub, space := p.node.Feeds, int(f.Int())
	if !p.hasSpace(space) {
		return engine.ErrBadSpace
	}
	if kind == "watch" {
		args := f.Command(nil)
		if f.Err() != nil {
			return f.Err()
		}
		call, err := p.node.watchable(space, args)
		if err != nil {
			return err
		}
		return p.feeds.start(id, math.MaxInt, func(onEnd func()) func() { return hub.Watch(space, call, p.box, id, onEnd) })
	}
	name := link.Name{Space: space, Key: string(f.Text())}
	if kind == "tail" {
		return p.feeds.start(id, math.MaxInt, func(func()) func() { return hub.Relay(name, p.box, id) })
	}
	hub.ReadFor(name, feed.ReadCursor(f), p.box, id)
	return nil
}

func (p *peer) Advance(last bool) bool {
	if gone := p.Gone(); gone != p.wasGone {
		p.wasGone = gone
		for _, l := range p.lanes {
			p.stirred.add(l)
		}
	}
	p.advanceLanes()
	// Few bytes can ask for many large keys, so fetches wait for room.
	for ; p.fetches.len() > 0 && !p.crowded(); p.fetches.pop() {
		p.downlink.Fetch(*p.fetches.head())
	}
	return !last
}

func (p *peer) Close() {
	p.feeds.stopAll()
	for _, l := range p.lanes {
		l.session.Close()
	}
}

func (p *peer) Release() {
	p.downlink.Close()
	p.note("an edge's link has ended")
}
