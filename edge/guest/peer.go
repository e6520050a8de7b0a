package guest

import (
	"errors"
	"fmt"
	"math"
	"sync"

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
	orders   link.OrderReader
	commands [][][]byte // those of the order that is being read
	voidID   int64      // orders up to this one have been given up
	feeds    feeds
	crew     crew
	lanes    map[int64]*edgeLane
	closing  sync.Map // the lanes that have yet to get to their "close"
	fetchers [fetchers]*fetcher
	wasGone  bool
}

// NewPeer returns a guest that is an edge, or another node of the cluster. The node's Downlinks must have no Refusal.
func NewPeer(node *Node, line Line) Guest {
	downlink := node.Downlinks.Open(node.Clock())
	p := &peer{
		visit: &visit{Line: line, node: node, box: downlink.Outbox()}, downlink: downlink, lanes: map[int64]*edgeLane{},
		decoder: frame.Decoder{Format: frame.Exact}, renewals: frame.Decoder{Format: frame.Exact},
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
func (p *peer) Intercept(message []byte, received int64) (taken bool) {
	if len(message) > maxRenewalBytes || p.box.Backlog() > outbox.MaxBacklogBytes {
		return false
	}
	_ = p.renewals.Each(message, func(f *frame.Frame) error {
		switch taken = true; string(f.Text()) {
		case "renew":
			p.renew(f.Int(), received)
		case "member": // It comes alone, and must be known by the first renewal.
			p.downlink.SetMember()
		default:
			taken = false
		}
		return errFirstOnly
	})
	return taken
}

func (p *peer) renew(acknowledged, received int64) {
	if p.downlink.Renew(acknowledged, received, p.node.Clock()); p.node.Downlinks.Refusal() != nil {
		p.End() // The node has become a replica, so the edge should try another.
	}
}

func (p *peer) Hungry() bool { return !p.crowded() }

func (p *peer) Receive(message []byte) error {
	from := p.node.wrap(message)
	defer from.release()
	return p.decoder.Each(message, func(f *frame.Frame) error { return errors.Join(p.handle(f, from), f.Err()) })
}

func (p *peer) handle(f *frame.Frame, from *parcel) error {
	switch name := f.Text(); string(name) {
	case "run", "multi":
		return p.run(f, string(name) == "multi", from)
	case "unblock":
		p.order(f.Int(), task{unblock: true})
	case "unwatch":
		p.order(f.Int(), task{Order: link.Order{ID: frame.Unheard}, args: [][]byte{[]byte("unwatch")}})
	case "close":
		p.closeLane(f.Int())
	case "void":
		p.voidID = f.Int()
	case "fetch", "forget":
		p.fetch(fetch{name: link.ReadName(f), forget: string(name) == "forget"})
	case "renew":
		p.renew(f.Int(), 0)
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
			return feed.RelayChanges(p.node.Changes, p.upstream(), prefix, p.box, id, p.End)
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

// upstream returns that of a middle edge, or nil at an owner.
func (p *peer) upstream() *link.Upstream {
	if p.node.Clustered {
		return nil
	}
	return p.node.Upstream
}

// ping answers once the owner has all that came before, with whether no other can have taken writes in its place.
func (p *peer) ping(id int64) {
	answer := func(err error) {
		if err != nil {
			p.refuse(id, err)
		} else {
			vouches := p.node.Downlinks.Vouches()
			p.box.Write(0, func(out engine.Reply) {
				frame.Begin(out, "ok", id, 1)
				out.Bool(vouches)
			})
		}
	}
	if p.upstream() == nil {
		answer(nil)
	} else {
		p.upstream().RoundTrip(answer)
	}
}

func (p *peer) subscribe(id, kind int64, name string) error {
	if kind < 0 || kind >= int64(pubsub.Kinds) {
		return errors.New("unknown kind of subscription")
	}
	audience := feed.AllMessages
	if p.downlink.Member() {
		audience = feed.OwnButEvents
	} else if p.node.Clustered {
		audience = feed.OwnMessages
	}
	return p.feeds.start(id, math.MaxInt, func(func()) func() {
		return p.node.Served.Subscribe(p.node.Broker, audience, pubsub.Kind(kind), name, p.box, id, p.End)
	})
}

func (p *peer) hasSpace(space int) bool { return space >= 0 && space < p.node.Engine.Spaces() }

func (p *peer) startFeed(kind string, id int64, f *frame.Frame) error {
	hub, space := p.node.Served, int(f.Int())
	if !p.hasSpace(space) {
		return engine.ErrBadSpace
	}
	if kind == "watch" {
		args := engine.CloneArgs(f.Command(nil))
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
			l.stir()
		}
	}
	if p.crew.start(p.node.Go); last {
		p.crew.running.Wait()
	}
	return !last
}

func (p *peer) Close() {
	p.feeds.stopAll()
	p.crew.close()
	for _, l := range p.lanes {
		l.end()
	}
	for l := range p.closing.Range {
		l.(*edgeLane).end()
	}
}

func (p *peer) Release() {
	p.downlink.Close()
	p.note("an edge's link has ended")
}
