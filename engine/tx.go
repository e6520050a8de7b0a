package engine

import (
	"time"

	"github.com/brinkcache/brink/engine/spare"
)

// A Tx is a running transaction: one command, one MULTI or one script. It
// holds its locks from start to commit.
type Tx struct {
	engine *Engine
	client *Client
	space  *Space
	spec   *Spec // the command whose handler is running

	held    lockSet
	planner Plan
	handles handles
	scope   scope
	undo    undoLog
	advance advance

	now       time.Time // zero until first asked for
	steps     uint      // see Pace
	multi     bool
	replaying bool
	serving   *Waiter // whose command is being tried again
	mirroring bool    // it reads a Mirrored slot, and goes back to unmirror at the end
	unmirror  Savepoint

	recording        bool
	effects          Effects
	onCommit         []func(Position)
	replaced         []replacedStore
	flushed, expired bool // for the follower

	piecemeal bool // only some of a key's due members need go, because the janitor will be back
	madeHoles bool // more than a shard can afford

	scratch   []byte
	views     [][]byte
	positions []int
}

// Engine returns the engine that the transaction runs in.
func (tx *Tx) Engine() *Engine { return tx.engine }

// Client returns the client that runs the transaction.
func (tx *Tx) Client() *Client { return tx.client }

// Space returns the current space.
func (tx *Tx) Space() *Space { return tx.space }

// Select changes the client's space, for this transaction and later ones.
func (tx *Tx) Select(index int) { tx.space = &tx.engine.spaces[index] }

// InMulti reports whether the command is one of several in a MULTI.
func (tx *Tx) InMulti() bool { return tx.multi }

// Now returns the transaction's time, which stands still once it is read.
func (tx *Tx) Now() time.Time {
	if tx.now.IsZero() {
		tx.now = tx.engine.clock()
	}
	return tx.now
}

// NowMilli returns Now in the unit of deadlines.
func (tx *Tx) NowMilli() int64 { return tx.Now().UnixMilli() }

// Passed reports whether setting this deadline should delete at once. Nothing
// has passed while effects replay: the deletion is an effect of its own.
func (tx *Tx) Passed(deadline int64) bool { return !tx.replaying && deadline <= tx.NowMilli() }

// OnCommit queues an action for the commit, unless a rollback comes first. It
// runs under the locks, so it must not wait, and gets the position that must
// be released before anyone is told.
func (tx *Tx) OnCommit(action func(Position)) { tx.onCommit = append(tx.onCommit, action) }

// Record logs an effect that names no key, such as loading a function.
func (tx *Tx) Record(command string, args ...[]byte) { tx.RecordIn(tx.space.index, command, args...) }

// RecordIn is Record for any space whose lock is held.
func (tx *Tx) RecordIn(space int, command string, args ...[]byte) {
	tx.client.tally.counters[Changes]++
	if tx.recording {
		tx.effects = tx.effects.AppendKeyless(space, command, args...)
	}
}

// Scratch returns size bytes, with undefined contents, that last until the
// handler returns. Unlike a local array, it costs no allocation when it is
// passed to a Reply.
func (tx *Tx) Scratch(size int) []byte {
	if size > cap(tx.scratch)-len(tx.scratch) {
		if size > keptBytes {
			return make([]byte, size)
		}
		tx.scratch = make([]byte, 0, min(keptBytes, 2*cap(tx.scratch)+size))
	}
	start := len(tx.scratch)
	tx.scratch = tx.scratch[:start+size]
	return tx.scratch[start : start+size : start+size]
}

// Views returns an empty slice with room for count elements, that lasts until
// the handler returns or calls Views again.
func (tx *Tx) Views(count int) [][]byte {
	if count > keptHandles {
		return make([][]byte, 0, count)
	}
	if count > len(tx.views) {
		tx.views = make([][]byte, min(2*count, keptHandles))
	}
	return tx.views[:0:count]
}

// invoke runs a handler whose locks are held. Unless the command is being
// replayed or tried again, it is also shown and counted.
func (tx *Tx) invoke(spec *Spec, args [][]byte, out Reply) error {
	if spec.Flags&DenyOOM != 0 && tx.outOfRefs() {
		return errShardFull
	}
	if spec.Flags&(Write|Shared) == Write {
		if err := tx.Writable(); err != nil {
			return err
		}
	}
	firstHand := tx.serving == nil && !tx.replaying
	if monitor := tx.engine.monitor.Load(); monitor != nil && firstHand {
		(*monitor)(tx, spec, args)
	}
	outer, scratch, changes := tx.spec, len(tx.scratch), tx.client.tally.counters[Changes]
	tx.spec = spec
	err := spec.Run(tx, args, out)
	tx.spec = outer
	tx.releaseScratch(scratch)
	if spec.Flags&Write != 0 { // However many effects it had, it is one change.
		tx.client.tally.counters[Changes] = min(tx.client.tally.counters[Changes], changes+1)
	}
	if k := tx.handles.recent; spec.Flags&Fast == 0 && spec.oneKey && k != nil && (k.wasLarge || k.large()) {
		tx.client.Lengthy = true
	}
	if firstHand {
		tx.client.tally.call(spec, err != nil && tx.client.blocked == nil)
	}
	if spec.Flags&Write != 0 {
		if witness := tx.engine.witness.Load(); witness != nil {
			tx.showWrite(*witness, spec, args)
		}
	}
	onRead := tx.client.OnRead
	if tx.serving != nil {
		onRead = tx.serving.onRead
	}
	if onRead != nil && spec.Flags&(ReadOnly|OwnLocks) == ReadOnly {
		tx.reportReads(onRead, spec, args)
	}
	return err
}

func (tx *Tx) reportReads(onRead func(*Key), spec *Spec, args [][]byte) {
	tx.positions = spec.KeyPositions(tx.positions[:0], args)
	for _, i := range tx.positions {
		onRead(tx.handle(tx.space, args[i]))
	}
}

// releaseScratch frees what was taken since the buffer had this length. If the
// buffer was replaced meanwhile, all that was taken before lies in the old one.
func (tx *Tx) releaseScratch(length int) { tx.scratch = tx.scratch[:min(length, len(tx.scratch))] }

func (tx *Tx) outOfRefs() bool {
	k := tx.handles.recent
	return k != nil && tx.held.has(k.space.index, k.slot) && k.shard.store != nil && k.shard.store.heap.NearlyFull()
}

// commit makes the writes final and tells those who wait on them. The locks stay held.
func (tx *Tx) commit() {
	var position Position
	if len(tx.effects) > 0 {
		position = tx.engine.log.append(tx.effects, tx.client)
		tx.effects = spare.Empty(tx.effects, keptBytes)
	}
	if tx.recording && !tx.client.stray.set { // A redirect shows nothing of the shard.
		tx.gate(position)
	}
	for _, k := range tx.handles.all[:tx.handles.open] {
		if k.written {
			if k.settle(); k.shard.store != nil && k.shard.store.unpublished {
				k.shard.publish()
				tx.madeHoles = tx.madeHoles || k.shard.cramped()
			}
		}
		if k.changed && len(k.shard.observers)+len(k.shard.waiters) > 0 {
			tx.announce(k.space, k.shard, k.name, false)
		}
	}
	if len(tx.replaced) > 0 {
		tx.commitReplaced()
	}
	if tx.advance.asked {
		tx.settleAdvance()
	}
	if follower := tx.engine.follower.Load(); follower != nil {
		tx.tell(*follower)
	}
	tx.flushed, tx.expired = false, false
	if len(tx.onCommit) > 0 {
		for _, action := range tx.onCommit {
			action(tx.client.needs)
		}
		clear(tx.onCommit)
		tx.onCommit = shrunk(tx.onCommit, keptHandles)
	}
	tx.handles.reset()
}

func (k *Key) settle() {
	if k.entry == nil {
		return
	}
	if !k.entry.plain() {
		k.shard.store.settle(k.ref, k.entry)
	}
	k.shard.store.notes.forget(k.hash)
}

func (tx *Tx) begin() {
	tx.now, tx.steps, tx.scratch = time.Time{}, 0, tx.scratch[:0]
	tx.recording = tx.engine.log.recording.Load()
}

// end commits and unlocks.
func (tx *Tx) end() {
	if tx.mirroring {
		tx.leaveMirror()
	}
	if tx.commit(); tx.madeHoles {
		tx.compactLocked()
	}
	tx.unlock()
}

// Command returns the row of the command whose handler is running.
func (tx *Tx) Command() *Spec { return tx.spec }
