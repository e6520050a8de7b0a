package stream

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var dedupCommands = []engine.Spec{
	{Name: "xcfgset", Usage: "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xcfgset},
}

// How long, and how many of a producer's, idempotent IDs are remembered. The figures are Redis's.
const (
	defaultDedupSeconds = 100
	maxDedupSeconds     = 24 * 60 * 60
	defaultPerProducer  = 100
	maxPerProducer      = 10_000
)

// A dedup remembers the entries that producers added lately, so that XADD with
// IDMP or IDMPAUTO adds none twice.
type dedup struct {
	dedupState
	receipts  tree[receipt] // by entry, and so by age
	producers map[string]*producer
}

type dedupState struct {
	seconds, perProducer int64
	added, duplicates    int64
}

// A receipt is the producer of an entry, and its own ID for it.
type receipt struct{ producer, token string }

type producer struct {
	entries map[string]ID // by token
	ids     tree[struct{}]
}

const (
	dedupBytes    = int(unsafe.Sizeof(dedup{})) + 8*mapEntryBytes
	producerBytes = int(unsafe.Sizeof(producer{})) + 8*mapEntryBytes
	receiptBytes  = int(unsafe.Sizeof(receipt{})+2*unsafe.Sizeof(ID{})) + mapEntryBytes
)

func (r receipt) size() int { return receiptBytes + len(r.producer) + len(r.token) }

// dedupState returns the state, or the defaults if the stream has none yet.
func (s *stream) dedupState() dedupState {
	if s.dedup == nil {
		return dedupState{seconds: defaultDedupSeconds, perProducer: defaultPerProducer}
	}
	return s.dedup.dedupState
}

// receiptFor returns the entry that a producer added under a token. The stream may be missing.
func (s *stream) receiptFor(name, token []byte) (id ID, found bool) {
	if s != nil && s.dedup != nil {
		if p := s.dedup.producers[string(name)]; p != nil {
			id, found = p.entries[string(token)]
		}
	}
	return id, found
}

// deadline returns when the oldest receipt lapses. An entry's ID is its time.
func (d *dedup) deadline() int64 {
	if d == nil || d.receipts.len == 0 {
		return engine.NoDeadline
	}
	oldest, _ := d.receipts.first()
	return int64(min(oldest.Millis, math.MaxInt64/2)) + d.seconds*1000
}

func (s *stream) putReceipt(id ID, r receipt) {
	p := s.dedup.producers[r.producer]
	if p == nil {
		p = &producer{entries: map[string]ID{}}
		s.dedup.producers[r.producer] = p
		s.bytes += producerBytes
	}
	p.entries[r.token] = id
	p.ids.put(id, struct{}{})
	s.dedup.receipts.put(id, r)
	s.bytes += r.size()
}

func (s *stream) removeReceipt(id ID) (r receipt, removed bool) {
	if r, removed = s.dedup.receipts.remove(id); !removed {
		return r, false
	}
	p := s.dedup.producers[r.producer]
	delete(p.entries, r.token)
	if p.ids.remove(id); p.ids.len == 0 {
		delete(s.dedup.producers, r.producer)
		s.bytes -= producerBytes
	}
	s.bytes -= r.size()
	return r, true
}

func (s store) setDedupState(state dedupState) {
	if st := s.stream; st.dedup == nil {
		st.dedup, st.bytes = &dedup{producers: map[string]*producer{}}, st.bytes+dedupBytes
		s.key.OnRollback(0, func() { st.dedup, st.bytes = nil, st.bytes-dedupBytes })
	}
	save(s.key, &s.dedup.dedupState)
	if s.dedup.dedupState = state; s.key.Changed() {
		s.emitDedup(s.key.Record)
	}
}

// remember keeps a receipt, which must be new, in place of the producer's oldest if it has too many.
func (s store) remember(id ID, name, token []byte) {
	s.dropReceipt(id) // XSETID can make an ID come twice.
	st := s.stream
	st.putReceipt(id, receipt{string(name), string(token)})
	if s.key.Undoable() {
		s.key.OnRollback(0, func() { st.removeReceipt(id) })
	}
	if ids := &s.dedup.producers[string(name)].ids; int64(ids.len) > s.dedup.perProducer {
		oldest, _ := ids.first()
		s.dropReceipt(oldest)
	}
	if s.key.Changed() {
		s.key.Record(effectReceipt, id.text(s.tx), name, token)
	}
}

func (s store) dropReceipt(id ID) {
	st := s.stream
	if r, removed := st.removeReceipt(id); removed && s.key.Undoable() {
		s.key.OnRollback(r.size(), func() { st.putReceipt(id, r) })
	}
}

// forget drops the receipts of the entries up to and including through.
func (s store) forget(through ID) {
	for id, r := s.dedup.receipts.first(); r != nil && !through.Less(id); id, r = s.dedup.receipts.first() {
		s.dropReceipt(id)
	}
	s.key.Record(effectForget, through.text(s.tx))
}

// contentToken is IDMPAUTO's token: a digest of the fields, whatever their order.
func contentToken(tx *engine.Tx, fields [][]byte) []byte {
	var low, high uint64
	digest, sum := sha256.New(), tx.Scratch(sha256.Size)
	for i := 0; i < len(fields); i += 2 {
		digest.Reset()
		digest.Write(binary.AppendUvarint(sum[:0], uint64(len(fields[i]))))
		digest.Write(fields[i])
		digest.Write(fields[i+1])
		sum = digest.Sum(sum[:0])
		low, high = low+binary.LittleEndian.Uint64(sum), high+binary.LittleEndian.Uint64(sum[8:])
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(sum[:0], low), high)
}

// parseSetting reads an option of XCFGSET, whose value so far is given, or zero.
func parseSetting(text []byte, given int64, name string, highest int64, unit string) (int64, error) {
	if given != 0 {
		return 0, engine.Errorf("ERR %s specified multiple times", name)
	}
	n, err := arg.Int(text)
	if err == nil && (n < 1 || n > highest) {
		err = engine.Errorf("ERR %s must be between 1 and %d %s", name, highest, unit)
	}
	return n, err
}

func xcfgset(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := openExisting(tx, args[1], engine.ErrNoSuchKey)
	var seconds, perProducer int64
	for options := args[2:]; err == nil && len(options) > 0; options = options[2:] {
		switch {
		case len(options) > 1 && arg.Is(options[0], "idmp-duration"):
			seconds, err = parseSetting(options[1], seconds, "IDMP-DURATION", maxDedupSeconds, "seconds")
		case len(options) > 1 && arg.Is(options[0], "idmp-maxsize"):
			perProducer, err = parseSetting(options[1], perProducer, "IDMP-MAXSIZE", maxPerProducer, "entries")
		default:
			return engine.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	if len(args) == 2 {
		return engine.Error("ERR At least one parameter must be specified")
	}
	old := s.dedupState()
	state := old
	state.seconds, state.perProducer = cmp.Or(seconds, old.seconds), cmp.Or(perProducer, old.perProducer)
	if s.setDedupState(state); state != old {
		s.forget(maxID)
	}
	out.Status("OK")
	return nil
}
