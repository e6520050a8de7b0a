package engine

import "slices"

// Replay applies effects as one transaction. Nothing expires meanwhile. If one
// fails, the data was not what they were recorded on, and those before it stay.
func (c *Client) Replay(effects Effects) error { return c.ReplayEach([]Effects{effects}) }

// ReplayEach is Replay for several transactions in turn, until one fails. It
// prefetches the keys of the first PrefetchWindow.
func (c *Client) ReplayEach(batches []Effects) (err error) {
	if c.replay == nil {
		c.replay = new(replay)
	}
	tx, r := &c.tx, c.replay
	defer r.finish()
	for i := 0; i < len(batches) && err == nil; i++ {
		err = r.decode(tx.engine, batches[i])
	}
	if len(r.ends) > 1 {
		c.prefetchIn(&tx.engine.spaces[r.spaces[0]], r.calls)
	}
	start := 0
	for _, end := range r.ends {
		if err := c.replayCalls(r.calls[start:end], r.spaces[start:end]); err != nil {
			return err
		}
		start = end
	}
	return err
}

func (c *Client) replayCalls(calls []Call, spaces []int) (err error) {
	tx, r := &c.tx, c.replay
	defer r.unprepare()
	for i := range calls {
		if prepare := calls[i].Spec.Prepare; prepare != nil {
			if finish := prepare(tx, calls[i].Args); finish != nil {
				r.prepared = append(r.prepared, finish)
			}
		}
	}
	tx.begin()
	if call := &calls[0]; len(calls) == 1 && call.Spec.oneKey {
		home := tx.space
		tx.Select(spaces[0])
		tx.lockKeyOf(call)
		tx.space = home
	} else {
		plan := tx.newPlan()
		for i := range calls {
			plan.current = spaces[i]
			plan.Command(&calls[i])
		}
		tx.lock()
		tx.prefetchPlanned()
	}
	tx.multi = true
	for i := 0; i < len(calls) && err == nil; i++ {
		err = tx.repeat(spaces[i], calls[i].Spec, calls[i].Args)
	}
	tx.multi = false
	tx.end()
	c.serveReady()
	return err
}

// A replay is the decoded effects of some transactions.
type replay struct {
	effect   Effect
	args     [][]byte
	calls    []Call
	spaces   []int
	ends     []int // of each whole transaction's calls
	prepared []func()
}

// decode adds a transaction, unless it is empty.
func (r *replay) decode(e *Engine, effects Effects) error {
	for len(effects) > 0 {
		var first Effects
		if first, effects = effects.Cut(&r.effect); first == nil {
			return errBadEffects
		}
		spec, err := e.resolveEffect(&r.effect)
		if err != nil {
			return err
		}
		start := len(r.args)
		r.args = append(r.args, r.effect.Args...)
		args := r.args[start:len(r.args):len(r.args)]
		r.calls, r.spaces = append(r.calls, Call{Spec: spec, Args: args}), append(r.spaces, r.effect.Space)
		if len(effects) == 0 {
			r.ends = append(r.ends, len(r.calls))
		}
	}
	return nil
}

func (r *replay) unprepare() {
	for _, finish := range slices.Backward(r.prepared) {
		finish()
	}
	r.prepared = nil
}

func (r *replay) finish() {
	clear(r.args)
	clear(r.calls)
	clear(r.effect.Args)
	r.args, r.calls, r.spaces, r.ends = shrunk(r.args, keptBytes), shrunk(r.calls, keptHandles), shrunk(r.spaces, keptHandles), r.ends[:0]
}
