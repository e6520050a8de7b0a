package hll

import "encoding/binary"

// sparse is registers as runs of equal ones. Lengths and ranks are stored less one:
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16,384 zeros
//	1rrrrrll           up to 4 registers of a rank up to 32
type sparse []byte

const (
	opLongZeros = 0x40
	opRank      = 0x80

	maxShortZeros = 64
	maxRankRun    = 4
	maxSparseRank = 32

	// maxSparseSize is where a value turns dense, because finding a register
	// takes time in proportion to it. It is Redis's default.
	maxSparseSize = 3000

	// maxEdit holds three runs, with the middle one split in three.
	maxEdit = 5 * 2
)

// run decodes the run at an offset, and returns where the next one starts.
// That is past the end of s if the run is cut short.
func (s sparse) run(at int) (rank uint8, length, next int) {
	switch op := s[at]; {
	case op >= opRank:
		return op>>2%maxSparseRank + 1, int(op%maxRankRun) + 1, at + 1
	case op < opLongZeros:
		return 0, int(op) + 1, at + 1
	case at+1 == len(s):
		return 0, 1, at + 2
	default:
		return 0, int(op-opLongZeros)<<8 + int(s[at+1]) + 1, at + 2
	}
}

// seek returns the offset of the run that holds a register, or the end, and how many registers precede it.
func (s sparse) seek(index int) (at, before int) {
	for at < len(s) {
		if at+8 <= len(s) {
			if length, ok := lengthOfEight(binary.LittleEndian.Uint64(s[at:])); ok && before+length <= index {
				at, before = at+8, before+length
				continue
			}
		}
		for stop := min(at+8, len(s)); at < stop; {
			_, length, next := s.run(at)
			if before+length > index {
				return at, before
			}
			at, before = next, before+length
		}
	}
	return at, before
}

// lengthOfEight adds up eight runs at once, if each takes one byte.
func lengthOfEight(ops uint64) (length int, ok bool) {
	const evenBytes, eachPair = 0x00ff00ff00ff00ff, 0x0001000100010001
	ranked := ops >> 7 & eachByte
	lengths := ops & (eachByte*(maxShortZeros-1) ^ ranked*(maxShortZeros-maxRankRun))
	return 8 + int((lengths+lengths>>8)&evenBytes*eachPair>>48), ops>>6&eachByte&^ranked == 0
}

// complete reports whether the runs cover the registers exactly. The other methods rely on it.
func (s sparse) complete() bool {
	at, before := s.seek(registerCount)
	return at == len(s) && before == registerCount
}

// each visits the runs in order.
func (s sparse) each(visit func(first, length int, rank uint8)) {
	for at, first := 0, 0; at < len(s); {
		rank, length, next := s.run(at)
		visit(first, length, rank)
		at, first = next, first+length
	}
}

// raised returns, in buffer, what must replace s[from:to] to raise a register
// to rank, or nil if it is that high already. The registers on either side are
// written again too, since their runs may join up.
func (s sparse) raised(buffer []byte, index int, rank uint8) (from, to int, edit []byte) {
	from, first := s.seek(max(index-1, 0))
	w := runWriter{out: buffer}
	for to = from; to < len(s) && first <= index+1; {
		old, length, next := s.run(to)
		switch {
		case index < first || index >= first+length:
			w = w.with(old, length)
		case old >= rank:
			return 0, 0, nil
		default:
			w = w.with(old, index-first).with(rank, 1).with(old, first+length-index-1)
		}
		to, first = next, first+length
	}
	return from, to, w.finish()
}

// A runWriter encodes registers, joining equal neighbours.
type runWriter struct {
	out    []byte
	rank   uint8 // of the run not yet written
	length int
}

func (w runWriter) with(rank uint8, length int) runWriter {
	if length > 0 && rank != w.rank {
		return runWriter{w.finish(), rank, length}
	}
	return runWriter{w.out, w.rank, w.length + length}
}

// finish returns the output with the last run.
func (w runWriter) finish() []byte {
	switch stored := w.length - 1; {
	case w.rank > 0:
		for ; w.length > 0; w.length -= maxRankRun {
			w.out = append(w.out, opRank|(w.rank-1)<<2|byte(min(w.length, maxRankRun)-1))
		}
	case w.length > maxShortZeros:
		return append(w.out, opLongZeros|byte(stored>>8), byte(stored))
	case w.length > 0:
		return append(w.out, byte(stored))
	}
	return w.out
}
