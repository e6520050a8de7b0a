package engine

// NotifyRemoval raises the event of a command that took elements from a
// collection, and then del if that was the end of the key.
func (k *Key) NotifyRemoval(class EventClass, name string) {
	if k.Notify(class, name); !k.Exists() {
		k.Notify(EventGeneric, "del")
	}
}

// Supersede is Delete for a key that is about to get another value. If it
// existed, that write does not raise the event of a new key.
func (k *Key) Supersede() { k.superseded = k.Delete() }

// An exported piece ends at either bound, so that replaying it is a short write. But each
// repeats the key's name, so it is never the smaller of the two.
const (
	PieceElements = 128
	pieceBytes    = 64 << 10
)

// Pieces gathers a collection's elements into effects of bounded size, for Kind.Export.
type Pieces struct {
	command   string
	emit      Emit
	nameBytes int

	args            [][]byte
	elements, bytes int
}

// Pieces returns those in which the key's elements go to emit, as arguments of a command.
func (k *Key) Pieces(command string, emit Emit) Pieces {
	return Pieces{command: command, emit: emit, nameBytes: len(k.name)}
}

// Add takes the arguments of one element. They must stay valid until Flush.
// It reports whether that ended a piece.
func (p *Pieces) Add(args ...[]byte) (emitted bool) {
	for _, arg := range args {
		p.args = append(p.args, arg)
		p.bytes += 1 + len(arg)
	}
	if p.elements++; (p.elements >= PieceElements || p.bytes >= pieceBytes) && p.bytes >= p.nameBytes {
		p.Flush()
	}
	return p.elements == 0
}

// Flush emits the elements that are left, if any.
func (p *Pieces) Flush() {
	if p.elements > 0 {
		p.emit(p.command, p.args...)
	}
	p.args, p.elements, p.bytes = p.args[:0], 0, 0
}
