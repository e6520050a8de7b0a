package router

import (
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// libraries are an edge's copy of a space's functions. The edge holds
// engine.LibrariesKey like any key, and the owner invalidates that when they change.
type libraries struct {
	loading sync.Mutex
	latest  atomic.Pointer[dump]
}

// A dump is the functions as the owner had them, at some moment since the edge got the key.
type dump struct {
	payload      atomic.Pointer[[]byte] // nil until it has come
	loaded, void atomic.Bool
}

// KeyChanged implements engine.Observer.
func (d *dump) KeyChanged(engine.Change) { d.void.Store(true) }

// holdsFunctions reports whether FCALL_RO would find the owner's functions. If not, it sees to that for later calls.
// The owners of a cluster need not have the same functions, so theirs are not copied.
func (r *Router) holdsFunctions() bool {
	space := r.client.Space().Index()
	l := &r.shared.libraries[space]
	if d := l.latest.Load(); d != nil && d.loaded.Load() && !d.void.Load() {
		return true
	}
	if !r.shared.upstream.Table().Standalone() || !l.loading.TryLock() {
		return false
	}
	defer l.loading.Unlock()
	d := l.latest.Load()
	if d == nil || d.void.Load() {
		r.askForFunctions(l, d, space)
		return false
	}
	if payload := d.payload.Swap(nil); payload != nil { // It compiles on this client's goroutine, where it delays no one else.
		reply := r.runHere([][]byte{[]byte("function"), []byte("restore"), *payload, []byte("flush")})
		d.loaded.Store(!reply.failed)
	}
	return d.loaded.Load() && !d.void.Load()
}

func (r *Router) askForFunctions(l *libraries, last *dump, space int) {
	name, d, held := link.Name{Space: space, Key: engine.LibrariesKey}, new(dump), false
	r.client.WithKey(space, []byte(name.Key), func(k *engine.Key) {
		if k.Unobserve(last); k.Holding() == engine.Held {
			held = k.Observe(d)
		}
	})
	if !held {
		r.shared.upstream.Fetch(name, func() {})
		return
	}
	l.latest.Store(d)
	r.shared.ask(link.Read, link.Anywhere, space, [][]byte{[]byte("function"), []byte("dump")}, func(reply collected) {
		if len(reply.texts) == 1 {
			d.payload.Store(&reply.texts[0])
		} else {
			d.void.Store(true)
		}
	})
}
