package engine

import "slices"

// Replay applies effects as one transaction. Nothing expires meanwhile. If one
// fails, the data was not what they were recorded on, and those before it stay.
func (c *Client) Replay(effects Effects) error {
	if len(effects) == 0 {
		return nil
	}
	if c.replay == nil {
		c.replay = new(replay)
	}
	tx, r := &c.tx, c.replay
	defer r.finish()
	if err := r.decode(tx, effects); err != nil {
		return err
	}
	tx.begin()
	if call := &r.calls[0]; len(r.calls) == 1 && call.Spec.oneKey {
		home := tx.space
		tx.Select(r.spaces[0])
		tx.lockKeyOf(call)
		tx.space = home
	} else {
		plan := tx.newPlan()
		for i := range r.calls {
			plan.current = r.spaces[i]
			plan.Command(&r.calls[i])
		}
		tx.lock()
		tx.prefetchPlanned()
	}
	var err error
	tx.multi = true
	for i := 0; i < len(r.calls) && err == nil; i++ {
		err = tx.repeat(r.spaces[i], r.calls[i].Spec, r.calls[i].Args)
	}
	tx.multi = false
	tx.end()
	c.serveReady()
	return err
}

// A replay is the decoded effects of one transaction.
type replay struct {
	effect   Effect
	args     [][]byte
	calls    []Call
	spaces   []int
	prepared []func()
}

// decode also does what the effects must have done before their locks are taken.
func (r *replay) decode(tx *Tx, effects Effects) error {
	for len(effects) > 0 {
		var first Effects
		if first, effects = effects.Cut(&r.effect); first == nil {
			return errBadEffects
		}
		spec, err := tx.engine.resolveEffect(&r.effect)
		if err != nil {
			return err
		}
		start := len(r.args)
		r.args = append(r.args, r.effect.Args...)
		args := r.args[start:len(r.args):len(r.args)]
		r.calls, r.spaces = append(r.calls, Call{Spec: spec, Args: args}), append(r.spaces, r.effect.Space)
		if spec.Prepare != nil {
			if finish := spec.Prepare(tx, args); finish != nil {
				r.prepared = append(r.prepared, finish)
			}
		}
	}
	return nil
}

func (r *replay) finish() {
	for _, finish := range slices.Backward(r.prepared) {
		finish()
	}
	clear(r.args)
	clear(r.calls)
	clear(r.effect.Args)
	r.args, r.calls, r.spaces, r.prepared = shrunk(r.args, keptBytes), shrunk(r.calls, keptHandles), shrunk(r.spaces, keptHandles), nil
}
