package engine

// A Commit says which keys a transaction changed, but not how.
type Commit struct {
	// Keys are valid only during the call, and may be of several spaces.
	Keys [][]byte
	// Spaces has the space of each key.
	Spaces []int
	// Flushed says that a whole space was emptied or swapped.
	Flushed bool
	// By is nil if a key expired, which was not the client's doing.
	By *Client
	// Position must be released before anyone is told.
	Position Position
}

// A Follower hears of every transaction that changes keys. Unlike a Consumer it
// needs no change records and no common lock, so calls may be concurrent. They
// come under the writer's locks, and must not wait.
type Follower func(Commit)

// SetFollower installs the follower, or with nil removes it. It waits for no
// lock. The follower hears of every change to a key after any later read of it.
func (e *Engine) SetFollower(follower Follower) {
	if follower == nil {
		e.follower.Store(nil)
	} else {
		e.follower.Store(&follower)
	}
}

func (tx *Tx) tell(follower Follower) {
	commit := Commit{Keys: tx.Views(tx.handles.open), Flushed: tx.flushed, By: tx.client, Position: tx.client.needs}
	tx.positions = tx.positions[:0]
	for _, k := range tx.handles.all[:tx.handles.open] {
		if k.changed {
			commit.Keys, tx.positions = append(commit.Keys, k.name), append(tx.positions, k.space.index)
		}
	}
	if commit.Spaces = tx.positions; tx.expired {
		commit.By = nil
	} else if tx.serving != nil {
		commit.By = tx.serving.client
	}
	if len(commit.Keys) > 0 || commit.Flushed {
		follower(commit)
	}
}
