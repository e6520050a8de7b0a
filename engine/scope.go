package engine

import "slices"

// A Scope says which keys a script may touch.
type Scope uint8

// The scopes. Under the first two, a script that declares no key gets the slot
// of the first key that it touches.
const (
	// ScopeSlot is the one slot of the declared keys.
	ScopeSlot Scope = iota
	// ScopeDeclared is the slots of all declared keys.
	ScopeDeclared
	// ScopeNode is every key of every space.
	ScopeNode
)

const errScopeKeyspace Error = "ERR Script attempted a command that needs the whole keyspace, but a script runs on one slot. " +
	"SCAN and KEYS work with a pattern that starts with a literal {tag}"

type scope struct {
	active bool
	extent Scope
	space  int
	slots  []Slot // sorted
}

// Script asks for all that Confine will need. It is for the Locks of a command
// that runs a script, which apply inside a MULTI.
func (p *Plan) Script(extent Scope, keys [][]byte) {
	switch {
	case extent == ScopeNode:
		p.AllSpaces()
	case !slices.ContainsFunc(keys, func(key []byte) bool { return len(key) > 0 }):
		p.Space(p.current)
	default:
		for _, key := range keys {
			p.Key(p.current, key)
		}
	}
}

// Confine starts a script: it takes the locks for the declared keys, and
// limits Admit to the scope until Unconfine. Its command must have OwnLocks.
// Empty keys are not counted, because some libraries declare one as padding.
func (tx *Tx) Confine(extent Scope, keys [][]byte) error {
	s := &tx.scope
	s.extent, s.space, s.slots = extent, tx.space.index, s.slots[:0]
	var first []byte
	for _, key := range keys {
		if len(key) == 0 || extent == ScopeNode {
			continue
		}
		slot := tx.handle(tx.space, key).slot
		switch {
		case first == nil:
			first = key
		case slot == s.slots[0]:
			continue
		case extent == ScopeSlot:
			return Errorf("CROSSSLOT Keys in request don't hash to the same slot: %s and %s. "+
				"A script runs on one slot: give its keys the same {tag}", Quote(first), Quote(key))
		}
		s.slots = append(s.slots, slot)
	}
	if len(s.slots) > 1 {
		slices.Sort(s.slots)
	}
	if extent == ScopeNode && !tx.multi {
		tx.newPlan().AllSpaces()
	}
	tx.lockScope()
	s.active = true
	return nil
}

// Withdraw takes back a Confine, outside a MULTI, under which nothing has run. It releases the locks.
func (tx *Tx) Withdraw() {
	tx.Unconfine()
	tx.unlock()
}

func (tx *Tx) lockScope() {
	if tx.multi {
		return
	}
	if s := &tx.scope; len(s.slots) == 1 {
		tx.lockOnly(&tx.engine.spaces[s.space], s.slots[0])
		return
	}
	for _, slot := range tx.scope.slots {
		tx.held.add(tx.scope.space, 1<<slot.shard())
	}
	tx.lock()
}

// Unconfine ends what Confine started, and undoes a SELECT made since.
func (tx *Tx) Unconfine() {
	tx.scope.active = false
	tx.Select(tx.scope.space)
}

// ScriptSpace returns the number of the space in which the running script started.
func (tx *Tx) ScriptSpace() int { return tx.scope.space }

// InScript reports whether the command was called by a script.
func (tx *Tx) InScript() bool { return tx.scope.active }

// Admit checks that a command is permitted, and stays within the scope of the confined script, which may then Invoke it.
func (tx *Tx) Admit(call *Call) error {
	if tx.client.rights.Load() != nil {
		if err := tx.permitInScript(call); err != nil {
			return err
		}
	}
	var err error
	switch spec, s := call.Spec, &tx.scope; {
	case spec.oneKey:
		k := tx.handle(tx.space, call.Args[spec.Keys.First])
		if len(s.slots) == 0 || k.slot != s.slots[0] || k.space.index != s.space {
			err = tx.admit(k.space.index, k.slot, k.name)
		}
	case spec.Keys.Step != 0 || spec.FindKeys != nil || spec.Locks != nil:
		plan := tx.newPlan()
		plan.Command(call)
		err = plan.refusal
	}
	if guard := tx.client.Guard; guard != nil && err == nil {
		return guard(tx, *call)
	}
	return err
}

func (tx *Tx) admit(space int, slot Slot, name []byte) error {
	s := &tx.scope
	switch {
	case space != s.space && tx.engine.spaces[space].partial:
		return errScopePartial
	case s.extent == ScopeNode:
	case space != s.space:
		return errScopeKeyspace
	case len(s.slots) == 0:
		s.slots = append(s.slots, slot)
		tx.lockScope()
		if err := tx.enterTouched(slot); err != nil {
			if s.slots = s.slots[:0]; !tx.multi {
				tx.unlock()
			}
			return err
		}
	case slot != s.slots[0]:
		if _, found := slices.BinarySearch(s.slots, slot); !found {
			return Errorf("ERR Script attempted to access keys that do not hash to the same slot: %s is in slot %d, "+
				"and the script runs on slot %d. Give its keys the same {tag}", Quote(name), slot, s.slots[0])
		}
	}
	return nil
}
