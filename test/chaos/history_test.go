//go:build unix

package chaos_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// An access is a read of a register, or a write of a value that no other write has.
type access struct {
	key, value string
	writes     bool
}

var registers = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		return a.writes || a.value == state, a.value
	},
}

// A history is what the clients have seen.
type history struct {
	began time.Time

	mu        sync.Mutex
	accesses  map[string][]porcupine.Operation
	uncertain []porcupine.Operation
	// pushed says of each element that may be in a list whether it must.
	pushed map[string]map[string]bool
}

func newHistory() *history {
	return &history{began: time.Now(), accesses: map[string][]porcupine.Operation{}, pushed: map[string]map[string]bool{}}
}

func (h *history) clock() int64 { return int64(time.Since(h.began)) }

// An outcome says whether a command has run.
type outcome int

const (
	refused outcome = iota
	unknown
	acknowledged
)

func (h *history) noteAccess(a access, called int64, how outcome) {
	returned := h.clock()
	h.mu.Lock()
	defer h.mu.Unlock()
	if how == acknowledged {
		h.accesses[a.key] = append(h.accesses[a.key], porcupine.Operation{Input: a, Call: called, Return: returned})
	} else if how == unknown && a.writes {
		h.uncertain = append(h.uncertain, porcupine.Operation{Input: a, Call: called, Return: math.MaxInt64})
	}
}

func (h *history) notePush(list, element string, how outcome) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pushed[list] == nil {
		h.pushed[list] = map[string]bool{}
	}
	if how != refused {
		h.pushed[list][element] = how == acknowledged
	}
}

var errNotLinearizable = errors.New("no order of the operations explains what was read")

// checkRegisters returns how many operations it has found linearizable.
func (h *history) checkRegisters() (checked int, err error) {
	for _, key := range slices.Sorted(maps.Keys(h.accesses)) {
		operations := h.accesses[key]
		for _, write := range h.uncertain {
			// One whose value no one has read may as well come last, so the search is spared it.
			a := write.Input.(access)
			if slices.ContainsFunc(h.accesses[key], func(read porcupine.Operation) bool { return read.Input == access{a.key, a.value, false} }) {
				operations = append(operations, write)
			}
		}
		if !porcupine.CheckOperations(registers, operations) {
			return checked, fmt.Errorf("%s: %w", key, errNotLinearizable)
		}
		checked += len(operations)
	}
	return checked, nil
}

// checkList wants each acknowledged element once, and none that was refused.
func (h *history) checkList(list string, elements []string) error {
	left := maps.Clone(h.pushed[list])
	for _, element := range elements {
		if _, may := left[element]; !may {
			return fmt.Errorf("%s has %s twice, or although its push was refused", list, element)
		}
		delete(left, element)
	}
	for element, must := range left {
		if must {
			return fmt.Errorf("%s has lost %s, whose push was acknowledged", list, element)
		}
	}
	return nil
}

func TestListCheckerFindsLossesAndRepeats(t *testing.T) {
	h := newHistory()
	h.notePush("l", "sure", acknowledged)
	h.notePush("l", "maybe", unknown)
	h.notePush("l", "never", refused)
	for _, c := range []struct {
		elements []string
		right    bool
	}{
		{[]string{"sure"}, true}, {[]string{"maybe", "sure"}, true},
		{[]string{"maybe"}, false}, {[]string{"sure", "sure"}, false}, {[]string{"sure", "never"}, false},
	} {
		if err := h.checkList("l", c.elements); (err == nil) != c.right {
			t.Errorf("%v: got %v", c.elements, err)
		}
	}
}
