package stream

import "github.com/brinkcache/brink/engine/arg"

// A policy says what removing an entry does about the groups that refer to it.
type policy uint8

const (
	unstated       policy = iota // as keepReferences
	keepReferences               // it stays pending
	dropReferences               // it is acknowledged everywhere
	onlyAcked                    // it is not removed
)

// option reads an argument as the policy, unless one is stated already.
func (p *policy) option(text []byte) (ok bool) {
	switch {
	case *p != unstated:
		return false
	case arg.Is(text, "keepref"):
		*p = keepReferences
	case arg.Is(text, "delref"):
		*p = dropReferences
	case arg.Is(text, "acked"):
		*p = onlyAcked
	}
	return *p != unstated
}

// clear deals with the references to an entry, and reports whether it may be removed.
func (p policy) clear(s store, id ID) bool {
	if p <= keepReferences {
		return true
	}
	for _, g := range s.groups {
		if p == dropReferences {
			s.acknowledge(g, id)
		} else if g.delivered.Less(id) || g.pending.get(id) != nil {
			return false
		}
	}
	return true
}

// readByAll returns the highest ID that every group has been given.
func (s *stream) readByAll() ID {
	lowest := maxID
	for _, g := range s.groups {
		if g.delivered.Less(lowest) {
			lowest = g.delivered
		}
	}
	return lowest
}
