package engine

// stepsPerStint of about a lookup or a comparison each take up to half a millisecond.
const stepsPerStint = 4096

// Pace counts a step of work that grows with the data, and now and then lets other clients have the core.
func (tx *Tx) Pace() {
	if tx.steps++; tx.steps%stepsPerStint == 0 {
		tx.engine.StepAside()
	}
}
