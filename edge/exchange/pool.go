package exchange

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/engine"
)

// maxKept sessions stay open between uses. Only callers that wait, for a key or
// another node, can need more at once, and opening one is cheap beside that.
const maxKept = 64

// A Pool lends exchanges. It is safe for concurrent use.
type Pool struct {
	open func() (*Exchange, error)
	// hints finds a core's own exchange without a shared lock. It may forget
	// one, or name one that is in use.
	hints  sync.Pool
	closed atomic.Bool

	mu   sync.Mutex
	kept []*Exchange
}

// A place is an exchange's standing in its pool.
type place struct {
	kept bool
	idle atomic.Bool
}

func (e *Exchange) claim() bool { return e.place.idle.CompareAndSwap(true, false) }

// NewPool returns a pool of what Open returns.
func NewPool(host guest.Host, options guest.SessionOptions, version int) *Pool {
	return &Pool{open: func() (*Exchange, error) { return Open(host, options, version) }}
}

// Take lends an exchange until Return.
func (p *Pool) Take() (*Exchange, error) {
	for {
		e, _ := p.hints.Get().(*Exchange)
		if e == nil || !e.claim() {
			if e = p.findIdle(); e == nil {
				return p.add()
			}
		}
		if !e.session.Ending() {
			return e, nil
		}
		p.discard(e)
	}
}

func (p *Pool) findIdle() *Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.kept, (*Exchange).claim); i >= 0 {
		return p.kept[i]
	}
	return nil
}

func (p *Pool) add() (*Exchange, error) {
	e, err := p.open()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.place.kept = len(p.kept) < maxKept; e.place.kept {
		p.kept = append(p.kept, e)
	}
	return e, nil
}

// Return takes back what Take lent.
func (p *Pool) Return(e *Exchange) {
	if e.spoiled || !e.place.kept {
		p.discard(e)
		return
	}
	e.out.Reply = engine.Discard
	e.Words.Reset()
	e.place.idle.Store(true)
	if p.closed.Load() && e.claim() {
		p.discard(e)
		return
	}
	p.hints.Put(e)
}

func (p *Pool) discard(e *Exchange) {
	e.out.Reply = engine.Discard
	e.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = slices.DeleteFunc(p.kept, func(other *Exchange) bool { return other == e })
}

// Close ends the idle sessions now, and the others as they are returned.
func (p *Pool) Close() {
	p.closed.Store(true)
	for e := p.findIdle(); e != nil; e = p.findIdle() {
		p.discard(e)
	}
}
