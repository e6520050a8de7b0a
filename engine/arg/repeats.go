package arg

import "github.com/brinkcache/brink/engine"

// A few bytes can name a large key again, and have all of it read again. Repeats
// may add so many times the size of the distinct keys, or freeRepeatBytes.
const (
	maxRepeatFactor = 4
	freeRepeatBytes = 64 << 20
)

// CheckRepeats refuses a list of keys, each to be read whole, whose repeats would multiply the work.
func CheckRepeats(tx *engine.Tx, names [][]byte) error {
	if len(names) <= maxRepeatFactor+1 {
		return nil
	}
	var all, distinct int64
	for _, name := range names {
		all += int64(tx.Peek(name).Size())
	}
	if all <= freeRepeatBytes {
		return nil
	}
	seen := map[*engine.Key]bool{}
	for _, name := range names {
		if k := tx.Peek(name); !seen[k] {
			seen[k], distinct = true, distinct+int64(k.Size())
		}
	}
	if all-distinct > max(freeRepeatBytes, maxRepeatFactor*distinct) {
		return engine.Errorf("ERR the same keys are named too often: repeats may add %d MB, or %d times the size of the keys",
			freeRepeatBytes>>20, maxRepeatFactor)
	}
	return nil
}
