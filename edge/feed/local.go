package feed

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// Local is the Source for the spaces that a node owns. Writers only mark what
// they have changed: one goroutine does the reading, in Step.
type Local struct {
	engine *engine.Engine
	client *engine.Client
	serves func(engine.Slot) bool
	wake   func()

	mu       sync.Mutex
	queue    []*job
	stepping bool
}

// A job is work that is done once, and again after each change to a key that it observes.
type job struct {
	source    *Local
	work      func(*job)
	observed  map[link.Name]struct{}
	queued    bool // guarded by the source's lock
	cancelled atomic.Bool
}

// NewLocal returns a source that calls wake, which must not wait, when Step has work.
// For a slot that serves denies, under its lock, it delivers link.ErrElsewhere.
func NewLocal(e *engine.Engine, serves func(engine.Slot) bool, wake func()) *Local {
	return &Local{engine: e, client: e.NewClient(nil), serves: serves, wake: wake}
}

// Step does the work that is waiting.
func (l *Local) Step() {
	l.mu.Lock()
	jobs := l.queue
	l.queue, l.stepping = nil, true
	for _, j := range jobs {
		j.queued = false
	}
	l.mu.Unlock()
	for _, j := range jobs {
		if !j.cancelled.Load() {
			l.client.ForgetLoss() // What one job read must not hold up another.
			j.work(j)
			continue
		}
		for name := range j.observed {
			l.engine.Space(name.Space).Unobserve([]byte(name.Key), j)
		}
	}
	l.client.PublishFigures()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stepping = false
}

// After calls do once all changes so far have been delivered.
func (l *Local) After(do func()) {
	l.mu.Lock()
	busy := l.stepping || len(l.queue) > 0
	l.mu.Unlock()
	if busy {
		l.start(func(*job) { do() })
	} else {
		do()
	}
}

func (l *Local) start(work func(*job)) (cancel func()) {
	j := &job{source: l, work: work, observed: map[link.Name]struct{}{}}
	j.enqueue()
	return func() {
		j.cancelled.Store(true)
		j.enqueue()
	}
}

func (j *job) enqueue() {
	l := j.source
	l.mu.Lock()
	defer l.mu.Unlock()
	if !j.queued {
		j.queued, l.queue = true, append(l.queue, j)
		l.wake()
	}
}

// KeyChanged implements engine.Observer.
func (j *job) KeyChanged(engine.Change) { j.enqueue() }

func (j *job) observe(k *engine.Key) {
	j.observed[link.Name{Space: k.Tx().Space().Index(), Key: string(k.Name())}] = struct{}{}
	k.Observe(j)
}

// page reads a page, and has the job, if any, observe the stream.
func (l *Local) page(name link.Name, from Cursor, observer *job) (p *Page) {
	l.client.WithKey(name.Space, []byte(name.Key), func(k *engine.Key) {
		if p = (&Page{Err: link.ErrElsewhere}); l.serves(k.Slot()) {
			p = readPage(k, from)
		}
		if observer != nil {
			observer.observe(k)
		}
	})
	p.Needs = l.client.Needs()
	l.client.ForgetLoss()
	return p
}

// Read implements Source.
func (l *Local) Read(name link.Name, from Cursor, deliver func(*Page)) (cancel func()) {
	return l.start(func(*job) { deliver(l.page(name, from, nil)) })
}

// Tail implements Source.
func (l *Local) Tail(name link.Name, deliver func(*Page)) (cancel func()) {
	cursor := Cursor{Latest: true}
	return l.start(func(j *job) {
		p := l.page(name, cursor, j)
		if !errors.Is(p.Err, link.ErrElsewhere) {
			cursor = p.past(p.After)
		}
		if cursor.ID.Less(p.Last) {
			j.enqueue()
		}
		deliver(p)
	})
}

// Watch implements Source.
func (l *Local) Watch(space int, call engine.Call, deliver func(*Result)) (cancel func()) {
	slot := SlotOf(call)
	return l.start(func(j *job) {
		r := &Result{Reply: engine.Tape{Version: 3}}
		l.client.Select(space)
		l.client.OnRead = j.observe
		r.Err = l.client.Do(func(plan *engine.Plan) { plan.Command(&call) }, func(tx *engine.Tx) error {
			if !l.serves(slot) {
				return link.ErrElsewhere
			}
			return tx.Invoke(&call, &r.Reply)
		})
		l.client.OnRead, r.Needs = nil, l.client.Needs()
		l.client.ForgetLoss()
		deliver(r)
	})
}
