package engine

import "math/bits"

// A lockSet names shards. Locks are always taken in (space, shard) order.
type lockSet struct {
	shards     []uint64 // a bit for each shard, by space
	first, end int      // the spaces between them may have bits set
	only       *shard   // if lockOnly has taken the set
}

func (l *lockSet) add(space int, shards uint64) {
	if l.empty() {
		l.first, l.end = space, space+1
	} else {
		l.first, l.end = min(l.first, space), max(l.end, space+1)
	}
	l.shards[space] |= shards
}

func (l *lockSet) empty() bool { return l.end == 0 }

func (l *lockSet) has(space int, slot Slot) bool { return l.shards[space]>>slot.shard()&1 != 0 }

func (tx *Tx) lockedShards(yield func(*shard) bool) {
	for space := tx.held.first; space < tx.held.end; space++ {
		for set := tx.held.shards[space]; set != 0; set &= set - 1 {
			if !yield(&tx.engine.spaces[space].shards[bits.TrailingZeros64(set)%shardCount]) {
				return
			}
		}
	}
}

// lock takes the planned locks. The transaction must hold none.
func (tx *Tx) lock() {
	for shard := range tx.lockedShards {
		shard.mu.Lock()
	}
	// Read under the locks, because Subscribe waits on them for those who missed it.
	tx.recording = tx.engine.log.recording.Load()
}

// lockOnly is lock for the one shard that most transactions need, without a plan.
func (tx *Tx) lockOnly(space *Space, slot Slot) {
	l, shard := &tx.held, &space.shards[slot.shard()]
	l.shards[space.index], l.first, l.end, l.only = 1<<slot.shard(), space.index, space.index+1, shard
	shard.mu.Lock()
	tx.recording = tx.engine.log.recording.Load()
}

func (tx *Tx) unlock() {
	if l := &tx.held; l.only != nil {
		only := l.only
		l.shards[l.first], l.first, l.end, l.only = 0, 0, 0, nil
		only.mu.Unlock()
		return
	}
	for shard := range tx.lockedShards {
		shard.mu.Unlock()
	}
	for space := tx.held.first; space < tx.held.end; space++ {
		tx.held.shards[space] = 0
	}
	tx.held.first, tx.held.end = 0, 0
}

// A Plan gathers what commands will touch, before any of them runs. Inside a
// script, where the locks are already taken, it checks the script's scope instead.
// Its methods ignore a space that does not exist, which the handler will refuse.
type Plan struct {
	tx      *Tx
	current int
	refusal error
}

func (tx *Tx) newPlan() *Plan {
	p := &tx.planner
	p.current, p.refusal = tx.space.index, nil
	return p
}

// Current returns the space in which the command will run.
func (p *Plan) Current() int { return p.current }

// Key asks for one key.
func (p *Plan) Key(space int, name []byte) {
	if p.exists(space) {
		p.slot(space, p.tx.handle(&p.tx.engine.spaces[space], name).slot, name)
	}
}

// Name asks for the lock that a key of that name would have, for something that is no key, and so in no node's slots.
func (p *Plan) Name(space int, name []byte) {
	if p.exists(space) {
		p.slot(space, SlotOf(name), name)
	}
}

// Pattern asks for all keys of the current space that a glob pattern can match.
func (p *Plan) Pattern(pattern []byte) {
	if slot, pinned := PatternSlot(pattern); pinned {
		p.slot(p.current, slot, pattern)
	} else {
		p.Space(p.current)
	}
}

// Space asks for a whole space.
func (p *Plan) Space(space int) {
	switch {
	case !p.exists(space):
	case !p.tx.scope.active:
		p.tx.held.add(space, allShards)
	case p.tx.scope.extent != ScopeNode:
		p.refusal = errScopeKeyspace
	case p.tx.engine.spaces[space].partial:
		p.refusal = errScopePartial
	}
}

// AllSpaces asks for everything.
func (p *Plan) AllSpaces() {
	for space := range p.tx.engine.spaces {
		p.Space(space)
	}
}

// Select says that later commands may run in another space.
func (p *Plan) Select(space int) {
	if p.exists(space) && space != p.current {
		p.Space(p.current) // They stay here if the command fails.
		p.Space(space)
		p.current = space
	}
}

func (p *Plan) exists(space int) bool { return space >= 0 && space < len(p.tx.engine.spaces) }

func (p *Plan) slot(space int, slot Slot, name []byte) {
	if !p.tx.scope.active {
		p.tx.held.add(space, 1<<slot.shard())
	} else if p.refusal == nil {
		p.refusal = p.tx.admit(space, slot, name)
	}
}

func (p *Plan) command(spec *Spec, args [][]byte) {
	tx := p.tx
	tx.positions = spec.KeyPositions(tx.positions[:0], args)
	for _, i := range tx.positions {
		p.Key(p.current, args[i])
	}
	if spec.Locks != nil {
		spec.Locks(p, args)
	}
}

// lasting is command for a call that outlives the transaction, and is outside
// any script. Its names need no copies, and what Prefetch has found is kept.
func (p *Plan) lasting(call *Call) {
	tx, spec := p.tx, call.Spec
	space := &tx.engine.spaces[p.current]
	tx.positions = spec.KeyPositions(tx.positions[:0], call.Args)
	for _, i := range tx.positions {
		name, where := call.Args[i], &call.whereabouts
		if i != spec.LikelyKey || !call.located {
			where = &whereabouts{hash: tx.engine.hash(name), slot: SlotOf(name)}
		}
		if tx.handles.find(space, name, where.hash) == nil {
			tx.addHandle(space, name, where)
		}
		tx.held.add(p.current, 1<<where.slot.shard())
	}
	if spec.Locks != nil {
		spec.Locks(p, call.Args)
	}
}
