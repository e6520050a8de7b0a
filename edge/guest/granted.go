package guest

import (
	"sync"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// granted says what a client's feeds read, so that a change of its rights can end them from any goroutine.
type granted struct {
	turn  sync.Mutex // held to start or stop a feed
	reads sync.Map   // a feed's ID to its grant
}

type grant struct {
	space int
	read  engine.Call
}

func (c *client) startFeed(id int64, read *engine.Call, start func(onEnd func()) (stop func())) error {
	c.granted.turn.Lock()
	defer c.granted.turn.Unlock()
	if err := c.session.Permit(read); err != nil {
		return err
	}
	return c.feeds.start(id, MaxFeeds, func(onEnd func()) func() {
		c.granted.reads.Store(id, grant{c.space(), engine.Call{Spec: read.Spec, Args: engine.CloneArgs(read.Args)}})
		return start(func() {
			c.granted.reads.Delete(id)
			onEnd()
		})
	})
}

func (c *client) stopFeed(id int64) (found bool) {
	c.granted.turn.Lock()
	defer c.granted.turn.Unlock()
	c.granted.reads.Delete(id)
	return c.feeds.stop(id)
}

func (c *client) stopFeeds() {
	c.granted.turn.Lock()
	defer c.granted.turn.Unlock()
	c.granted.reads.Clear()
	c.feeds.stopAll()
}

// reviewFeeds ends, each with an error, the feeds that the client may no longer have.
func (c *client) reviewFeeds() {
	c.granted.turn.Lock()
	defer c.granted.turn.Unlock()
	for key, value := range c.granted.reads.Range {
		id, g := key.(int64), value.(grant)
		if denial := c.node.Engine.Permit(c.session.Client().Rights(), g.space, &g.read); denial != nil {
			if c.granted.reads.Delete(id); c.feeds.stop(id) {
				c.box.Write(c.node.Downlinks.Users().Needs(), func(out engine.Reply) { frame.Refuse(out, id, denial.Error()) })
			}
		}
	}
}
