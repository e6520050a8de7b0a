package engine

// A WriteWitness is shown each key that a writing command has named, whether
// or not it changed. With all, a whole space was emptied or swapped instead. It
// runs under the writer's locks, so it must not wait.
type WriteWitness func(by *Spec, space int, key []byte, all bool)

// SetWriteWitness installs the witness, or with nil removes it.
func (e *Engine) SetWriteWitness(witness WriteWitness) {
	if witness == nil {
		e.witness.Store(nil)
	} else {
		e.witness.Store(&witness)
	}
}

func (tx *Tx) showWrite(witness WriteWitness, spec *Spec, args [][]byte) {
	if spec.Locks != nil { // Its keys may be in another space.
		for _, k := range tx.handles.all[:tx.handles.open] {
			witness(spec, k.space.index, k.name, false)
		}
		return
	}
	tx.positions = spec.KeyPositions(tx.positions[:0], args)
	for _, i := range tx.positions {
		witness(spec, tx.space.index, args[i], false)
	}
}
