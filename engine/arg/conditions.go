package arg

import "github.com/brinkcache/brink/engine"

// Conditions are the options of EXPIRE and HEXPIRE.
type Conditions struct{ nx, xx, gt, lt bool }

// ReadConditions reads any number of NX, XX, GT and LT.
func ReadConditions(args [][]byte) (c Conditions, err error) {
	for _, option := range args {
		switch {
		case Is(option, "nx"):
			c.nx = true
		case Is(option, "xx"):
			c.xx = true
		case Is(option, "gt"):
			c.gt = true
		case Is(option, "lt"):
			c.lt = true
		default:
			quoted := engine.Quote(option)
			return c, engine.Errorf("ERR Unsupported option %s", quoted[1:len(quoted)-1])
		}
	}
	switch {
	case c.nx && (c.xx || c.gt || c.lt):
		err = engine.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.gt && c.lt:
		err = engine.Error("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

// Allow reports whether one deadline may replace another. Having none counts as the latest.
func (c Conditions) Allow(current, next int64) bool {
	if current == engine.NoDeadline {
		return !c.xx && !c.gt
	}
	return !c.nx && (!c.gt || next > current) && (!c.lt || next < current)
}

// What TTL and its kin reply when there is no deadline to show.
const (
	ReplyPersistent = -1
	ReplyMissing    = -2
)

// Show returns what TTL and its kin reply for the deadline of a key or a field.
func (e Expiry) Show(tx *engine.Tx, deadline int64, exists bool) int64 {
	switch {
	case !exists:
		return ReplyMissing
	case deadline == engine.NoDeadline:
		return ReplyPersistent
	case e.Relative:
		deadline = max(deadline-tx.NowMilli(), 0)
	}
	return int64((uint64(deadline) + uint64(e.Unit/2)) / uint64(e.Unit))
}
