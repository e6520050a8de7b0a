// Package list is the list type and its commands, the blocking ones included.
// A short list is packed in its key's entry, and a longer one is a chain of
// packed chunks.
package list

import (
	"iter"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
)

// Family returns the list commands.
func Family() engine.Family {
	return engine.Family{
		Name:     "list",
		Kind:     engine.Kind{Type: engine.TypeList, Export: export, Exporter: newExporter, Encoding: encoding},
		Commands: slices.Concat(endCommands, blockingCommands, indexCommands, searchCommands),
	}
}

// maxPackedElements bounds the walk that finds a packed list's length.
const maxPackedElements = 128

// All visits the elements of a key that is missing or holds a list. They are
// views, which last until the next write to the key, or the end of the handler.
func All(k *engine.Key) iter.Seq[[]byte] {
	l := listOf(k)
	return l.forward(0, l.length)
}

// Append adds elements, which must not be views of it, to a key that is missing or holds a list.
func Append(k *engine.Key, elements [][]byte) {
	if l := listOf(k); len(elements) > 0 {
		l.push(right, elements)
	}
}

// A list is a key that is missing or holds one. All writes to the key must go through the same list.
type list struct {
	key    *engine.Key
	chain  *chain // nil while the list is packed
	length int
	last   int // the offset of a packed list's last element, or zero if that is not known
}

func listOf(k *engine.Key) list {
	if c, ok := k.Object().(*chain); ok {
		return list{key: k, chain: c, length: c.length}
	}
	l, data := list{key: k}, packed.Strings(k.Bytes())
	for at := 0; at < len(data); l.length++ {
		l.last = at
		_, at = data.At(at)
	}
	return l
}

// offset returns where the element at an index lies in a packed list's data.
func (l *list) offset(data packed.Strings, index int) int {
	switch {
	case index == l.length:
		return len(data)
	case index == l.length-1 && l.last > 0:
		return l.last
	}
	return data.Skip(0, index)
}

func open(tx *engine.Tx, name []byte) (list, error) {
	k, err := tx.OpenAs(name, engine.TypeList)
	if err != nil {
		return list{}, err
	}
	return listOf(k), nil
}

// chunkAt returns the chunk that holds an index, and the index's rank in it.
func (l *list) chunkAt(index int) (chunk, int) {
	if l.chain == nil {
		return chunk{data: l.key.Bytes(), count: int32(l.length)}, index
	}
	i, rank := l.chain.locate(index)
	return l.chain.chunks[i], rank
}

func (l *list) at(index int) []byte {
	if l.chain == nil {
		data := packed.Strings(l.key.Bytes())
		element, _ := data.At(l.offset(data, index))
		return element
	}
	i, rank := l.chain.locate(index)
	ch := &l.chain.chunks[i]
	if ch.stemmed {
		return ch.withStem(l.key.Tx(), rank)
	}
	if ch.frozen {
		return l.key.Tx().FormatInt(ch.integer(rank))
	}
	element, _ := ch.at(l.chain.offset(i, rank))
	return element
}

// forward visits the elements from first up to end.
func (l *list) forward(first, end int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for index := first; index < end; {
			ch, rank := l.chunkAt(index)
			ch = ch.readable(l.key.Tx())
			for offset := ch.data.Skip(0, rank); offset < len(ch.data) && index < end; index++ {
				var element []byte
				if element, offset = ch.at(offset); !yield(element) {
					return
				}
			}
		}
	}
}

// reply writes the elements from first up to end. Unlike forward, it keeps no copy of frozen ones.
func (l *list) reply(first, end int, out engine.Reply) {
	var room []byte
	for first < end {
		ch, rank := l.chunkAt(first)
		count := min(ch.len()-rank, end-first)
		if first += count; ch.frozen {
			if room == nil {
				room = l.key.Tx().Scratch(maxChunkBytes)
			}
			ch.replyFrozen(rank, count, room, out)
			continue
		}
		for offset := ch.data.Skip(0, rank); count > 0; count-- {
			var element []byte
			element, offset = ch.at(offset)
			out.Bulk(element)
		}
	}
}

// replyBackwards writes the elements from the last down to first.
func (l *list) replyBackwards(first int, out engine.Reply) {
	var offsets [maxPackedElements]uint16
	for index := l.length - 1; index >= first; {
		ch, rank := l.chunkAt(index)
		ch = ch.readable(l.key.Tx())
		for i := range rank {
			offsets[i+1] = uint16(ch.data.Skip(int(offsets[i]), 1))
		}
		for ; rank >= 0 && index >= first; rank, index = rank-1, index-1 {
			element, _ := ch.at(int(offsets[rank]))
			out.Bulk(element)
		}
	}
}

func export(k *engine.Key, emit engine.Emit) {
	pieces := k.Pieces(right.push(), emit)
	for element := range All(k) {
		pieces.Add(element)
	}
	pieces.Flush()
}

func encoding(k *engine.Key) string {
	if k.Object() != nil {
		return "quicklist"
	}
	return "listpack"
}
