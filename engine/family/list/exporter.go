package list

import (
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// An exporter's partial copy is the list's first elements.
type exporter struct{ copied, length int }

func newExporter() engine.Exporter { return new(exporter) }

func (x *exporter) Next(k *engine.Key, emit engine.Emit) (whole bool) {
	l, pieces := listOf(k), k.Pieces(right.push(), emit)
	for element := range l.forward(x.copied, l.length) {
		if x.copied++; pieces.Add(element) {
			break
		}
	}
	pieces.Flush()
	x.length = l.length
	return x.copied == x.length
}

func (x *exporter) Follow(command string, args [][]byte, emit engine.Emit) bool {
	count := func(i int) int {
		n, _ := number.ParseInt(args[i])
		return int(n)
	}
	switch command {
	case left.push():
		emit(command, args...)
		x.copied, x.length = x.copied+len(args), x.length+len(args)
	case right.push():
		x.length += len(args)
	case left.pop():
		x.splice(0, count(0), nil, emit)
	case right.pop():
		x.splice(x.length-count(0), x.length, nil, emit)
	case effectSplice:
		x.splice(count(0), count(1), args[2:], emit)
	default: // Its effect does not say where LREM found its elements.
		return false
	}
	return true
}

func (x *exporter) splice(first, end int, elements [][]byte, emit engine.Emit) {
	x.length += len(elements) - (end - first)
	if first < x.copied {
		end = min(end, x.copied)
		bounds := [][]byte{[]byte(strconv.Itoa(first)), []byte(strconv.Itoa(end))}
		emit(effectSplice, append(bounds, elements...)...)
		x.copied += len(elements) - (end - first)
	}
}
