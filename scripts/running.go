package scripts

import (
	"slices"
	"sync"
	"time"

	"github.com/brinkcache/brink/engine"
)

const (
	errNotBusy        engine.Error = "NOTBUSY No scripts in execution right now."
	errOtherKind      engine.Error = "BUSY What is running is of the other kind: SCRIPT KILL stops EVAL, and FUNCTION KILL stops FCALL."
	errScriptKilled   engine.Error = "ERR Script killed by user with SCRIPT KILL. Its writes were undone"
	errFunctionKilled engine.Error = "ERR Script killed by user with FUNCTION KILL. Its writes were undone"
)

// runningSet holds the runs that have lasted long enough to be seen or killed.
type runningSet struct {
	mu   sync.Mutex
	runs []runningEntry
}

// A runningEntry copies what other goroutines may read of a run.
type runningEntry struct {
	*callable
	run     *run
	space   int
	caller  engine.Identity
	command [][]byte
	since   time.Time
}

func (s *runningSet) add(r *run) {
	r.since = time.Now()
	command := slices.Concat([][]byte{[]byte(r.tx.Command().Name), []byte(r.name), r.tx.FormatInt(int64(len(r.keys)))}, r.keys, r.args)
	if r.limits.WholeNode {
		killer := "SCRIPT"
		if r.chunk != scriptChunk {
			killer = "FUNCTION"
		}
		refusal := engine.Errorf("BUSY Brink is busy running a script. You can only call %s KILL or SHUTDOWN NOSAVE.", killer)
		r.tx.SetMonopoly(&engine.Monopoly{Since: r.since, Refusal: refusal})
	}
	entry := runningEntry{r.callable, r, r.tx.ScriptSpace(), r.tx.Client().Rights().Who(), engine.CloneArgs(command), r.since}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, entry)
}

func (s *runningSet) remove(r *run) {
	r.tx.SetMonopoly(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = slices.DeleteFunc(s.runs, func(entry runningEntry) bool { return entry.run == r })
	r.since = time.Time{}
	r.killed.Store(nil)
}

// each visits a space's runs, oldest first. None can end meanwhile.
func (s *runningSet) each(space int, visit func(runningEntry)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range s.runs {
		if entry.space == space {
			visit(entry)
		}
	}
}

// killer makes the handler that stops the space's long runs of one kind.
func (s *Service) killer(chunk string, reason error) engine.Handler {
	return func(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
		var killed, spared bool
		s.running.each(tx.Space().Index(), func(entry runningEntry) {
			if entry.chunk != chunk {
				spared = true
				return
			}
			killed = true
			entry.run.killed.Store(&reason)
		})
		switch {
		case killed:
			out.Status("OK")
			return nil
		case spared:
			return errOtherKind
		}
		return errNotBusy
	}
}
