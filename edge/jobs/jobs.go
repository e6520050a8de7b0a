// Package jobs runs short jobs, any of which may turn out to wait, on few goroutines.
//
// A goroutine for each would grow a cold stack, which costs more than a small
// command or a write. It would also run before those that were started earlier,
// so that a socket would send each answer alone.
package jobs

import (
	"runtime"
	"sync"
)

// keptJobs bounds the room that an empty queue keeps.
const keptJobs = 4096

// A Queue starts jobs in order. A goroutine takes one after another, and while any are
// left a fresh one stands by: it gets to run if the first waits, or if a core is idle.
// So no job holds up another for longer than a goroutine would. The zero value is ready.
type Queue struct {
	// Gather lets goroutines that are ready run first, since one job may then deal with more of their work.
	Gather bool

	mu      sync.Mutex
	waiting []job
	next    int
	standBy bool // a goroutine has yet to look at the queue
}

type job struct {
	run   func()
	group *sync.WaitGroup
}

// Go is the Go of a group, which may be nil.
func (q *Queue) Go(group *sync.WaitGroup, run func()) {
	if group != nil {
		group.Add(1)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, job{run, group})
	q.callUp()
}

func (q *Queue) callUp() {
	if !q.standBy && q.next < len(q.waiting) {
		q.standBy = true
		go q.work()
	}
}

func (q *Queue) work() {
	if q.Gather {
		runtime.Gosched()
	}
	q.mu.Lock()
	for q.standBy = false; q.next < len(q.waiting); q.mu.Lock() {
		j := q.take()
		q.callUp()
		q.mu.Unlock()
		if j.run(); j.group != nil {
			j.group.Done()
		}
	}
	q.mu.Unlock()
}

func (q *Queue) take() job {
	j := q.waiting[q.next]
	if q.next++; 2*q.next >= len(q.waiting) {
		left := copy(q.waiting, q.waiting[q.next:])
		clear(q.waiting[left:])
		if q.waiting, q.next = q.waiting[:left], 0; left == 0 && cap(q.waiting) > keptJobs {
			q.waiting = nil
		}
	}
	return j
}
