package engine

import "strconv"

// The effects on receipts. They name no key, and all their numbers are decimal.
const (
	effectReceipt   = "@receipt"   // slot sequence floor digest term time expires user rules session reply
	effectUnfile    = "@unfile"    // first end
	effectHistory   = "@history"   // first end [term time]...
	effectForgotten = "@forgotten" // term time
)

// OnReceipts reports whether the effect is on the receipts of writes, which are no part of a space's data.
func (e *Effect) OnReceipts() bool {
	name := string(e.Args[0])
	return !e.Keyed && (name == effectReceipt || name == effectUnfile || name == effectHistory || name == effectForgotten)
}

var receiptEffects = Family{Commands: []Spec{
	{Name: effectReceipt, Arity: 12, Flags: Internal, Locks: lockSlots, Run: replayReceipt},
	{Name: effectUnfile, Arity: 3, Flags: Internal, Locks: lockSlots, Run: replayUnfile},
	{Name: effectHistory, Arity: -3, Flags: Internal, Locks: lockSlots, Run: replayHistory},
	{Name: effectForgotten, Arity: 3, Flags: Internal, Run: replayForgotten},
}}

func (f *filing) appendTo(effects Effects, tx *Tx, space int, p payer) Effects {
	defer tx.releaseScratch(len(tx.scratch))
	effects = effects.appendHeader(space, 12, effectReceipt)
	for _, n := range [...]int64{int64(f.slot), int64(f.sequence), int64(f.floor), int64(f.digest), int64(f.mark.Term), f.mark.Time, f.expires} {
		effects = appendString(effects, tx.FormatInt(n))
	}
	for _, text := range [...]string{p.user, p.rules, p.session, f.reply} {
		effects = appendString(effects, text)
	}
	return effects
}

func decimal(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

func appendRange(effects Effects, space int, command string, slots slotRange, rest ...[]byte) Effects {
	return effects.AppendKeyless(space, command, append([][]byte{decimal(int64(slots.first)), decimal(int64(slots.end))}, rest...)...)
}

func (all *receipts) appendHistory(effects Effects, space int, h history) Effects {
	var args [][]byte
	for _, since := range all.terms(h) {
		args = append(args, decimal(int64(since.Term)), decimal(since.Time))
	}
	return appendRange(effects, space, effectHistory, h.slotRange, args...)
}

// appendHistories adds those of some slots that name any term.
func (all *receipts) appendHistories(effects Effects, space int, slots slotRange) Effects {
	for _, h := range *all.histories[space].Load() {
		if h.slotRange = h.within(slots); !h.empty() && len(all.terms(h)) > 0 {
			effects = all.appendHistory(effects, space, h)
		}
	}
	return effects
}

// parseNumbers fills numbers from the first arguments.
func parseNumbers(numbers []int64, args [][]byte) (err error) {
	for i := range numbers {
		if numbers[i], err = strconv.ParseInt(string(args[i]), 10, 64); err != nil {
			return errBadEffects
		}
	}
	return nil
}

// slotsOf returns those that an effect concerns, or none if it is malformed.
func slotsOf(args [][]byte) slotRange {
	var n [2]int64
	err := parseNumbers(n[:], args[1:])
	if string(args[0]) == effectReceipt {
		n[1] = n[0] + 1
	}
	if err != nil || n[0] < 0 || n[0] >= n[1] || n[1] > Slots {
		return slotRange{}
	}
	return slotRange{Slot(n[0]), Slot(n[1])}
}

func lockSlots(plan *Plan, args [][]byte) {
	if slots := slotsOf(args); !slots.empty() {
		plan.slots(plan.current, slots)
	}
}

func replayReceipt(tx *Tx, args [][]byte, _ Reply) error {
	var n [7]int64
	reply := string(args[11])
	if parseNumbers(n[:], args[1:]) != nil || slotsOf(args).empty() || reply != voided && !new(Tape).decode(reply) {
		return errBadEffects
	}
	tx.file(tx.space, payer{string(args[8]), string(args[9]), string(args[10]), n[3] != 0}, &filing{
		receipt: receipt{slot: Slot(n[0]), sequence: uint64(n[1]), reply: reply},
		floor:   uint64(n[2]), digest: uint64(n[3]), mark: Mark{uint64(n[4]), n[5]}, expires: n[6],
	})
	return nil
}

func replayUnfile(tx *Tx, args [][]byte, _ Reply) error {
	slots := slotsOf(args)
	if slots.empty() {
		return errBadEffects
	}
	tx.forgetReceipts(tx.space.index, slots)
	return nil
}

func replayHistory(tx *Tx, args [][]byte, _ Reply) error {
	slots, n := slotsOf(args), make([]int64, len(args)-3)
	if slots.empty() || len(n)%2 != 0 || parseNumbers(n, args[3:]) != nil {
		return errBadEffects
	}
	var earlier []Mark
	for ; len(n) > 0; n = n[2:] {
		earlier = append(earlier, Mark{uint64(n[0]), n[1]})
	}
	tx.setHistory(tx.space.index, slots, earlier)
	return nil
}

func replayForgotten(tx *Tx, args [][]byte, _ Reply) error {
	var n [2]int64
	if err := parseNumbers(n[:], args[1:]); err != nil {
		return err
	}
	tx.engine.receipts.forget(Mark{uint64(n[0]), n[1]})
	if tx.recording {
		tx.effects = tx.effects.AppendKeyless(tx.space.index, effectForgotten, args[1:]...)
	}
	return nil
}

func (c *Copy) slots() slotRange { return slotRange{c.selection.First, c.selection.End} }

// followReceipts is follow for an effect on receipts. It is cut down to the copy's slots.
func (c *Copy) followReceipts(effect *Effect) bool {
	if string(effect.Args[0]) == effectForgotten {
		return true
	}
	slots := slotsOf(effect.Args)
	shared := slots.within(c.slots())
	if shared != slots && !shared.empty() {
		c.backlog = appendRange(c.backlog, effect.Space, string(effect.Args[0]), shared, effect.Args[3:]...)
	}
	return shared == slots
}

// advanceReceipts copies those of one shard, and returns false if none was left.
func (c *Copy) advanceReceipts() bool {
	slots, e := c.slots(), c.client.tx.engine
	if slots.empty() || c.ledgers == len(c.selection.Spaces)*shardCount {
		return false
	}
	space, shard := c.selection.Spaces[c.ledgers/shardCount], c.ledgers%shardCount
	c.ledgers++
	if here := slots.within(slotRange{Slot(shard * slotsPerShard), Slot((shard + 1) * slotsPerShard)}); !here.empty() {
		s := &e.spaces[space].shards[shard]
		s.mu.Lock()
		c.copyLedger(space, s.ledger, here)
		c.log().Between(func(Position) { c.backlog = append(c.backlog, c.piece...) })
		s.mu.Unlock()
	}
	if shard == shardCount-1 {
		c.copyHistories(space)
	}
	return true
}

func (c *Copy) copyLedger(space int, l ledger, slots slotRange) {
	tx := &c.client.tx
	for p, a := range l {
		f := filing{receipt: receipt{slot: slots.first}, floor: a.floor, digest: a.digest, expires: a.expires}
		for _, f.mark = range a.marks {
			c.piece = f.appendTo(c.piece, tx, space, p)
		}
		if a.marks == nil && a.floor > 0 {
			c.piece = f.appendTo(c.piece, tx, space, p)
		}
		for _, f.receipt = range a.receipts {
			if slots.has(f.slot) {
				c.piece = f.appendTo(c.piece, tx, space, p)
			}
		}
	}
}

// copyHistories comes after a space's ledgers, so that it covers the accounts which were closed before their turn.
func (c *Copy) copyHistories(space int) {
	all := &c.client.tx.engine.receipts
	all.changing.Lock()
	defer all.changing.Unlock()
	var effects Effects
	for term, latest := range *all.forgotten.Load() {
		effects = effects.AppendKeyless(space, effectForgotten, decimal(int64(term)), decimal(latest))
	}
	effects = all.appendHistories(effects, space, c.slots())
	c.log().Between(func(Position) { c.backlog = append(c.backlog, effects...) })
}
