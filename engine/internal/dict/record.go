package dict

import "encoding/binary"

// A record is a name and its value, padded to a multiple of the grain:
//
//	+----------------------------------------+------+-------+---------+-------------+
//	| flags:4  name size:10  value size:10   | name | value | padding | timer       |
//	|                  3                     |      |       |  0 - 3  | 4, if timed |
//	+----------------------------------------+------+-------+---------+-------------+
//
// The slice runs on to the end of the chunk.
type record []byte

// A record's flags.
const (
	dead    = 1 << iota
	timed   // it ends with its place among the timers
	outside // its value is the number of an outsized record, and it has no name
)

const (
	headerSize = 3
	numberSize = 4
	grain      = 4

	flagBits = 4
	sizeBits = 10

	// maxInline bounds a name and value in a chunk, and so what the chunk's end can waste.
	maxInline = 1<<sizeBits - 1
)

// An outsized record has an allocation of its own.
type outsized struct {
	bytes []byte
	split int // where the value starts
}

func padded(payload int) int { return (headerSize + payload + grain - 1) &^ (grain - 1) }

func sizeFor(payload int, flags byte) int {
	if flags&timed != 0 {
		return padded(payload) + numberSize
	}
	return padded(payload)
}

func (r record) flags() byte       { return r[0] & (1<<flagBits - 1) }
func (r record) is(flag byte) bool { return r[0]&flag != 0 }

func (r record) sizes() (name, value int) {
	header := binary.LittleEndian.Uint32(r)
	return int(header >> flagBits & maxInline), int(header >> (flagBits + sizeBits) & maxInline)
}

func (r record) setHeader(flags byte, name, value int) {
	header := int(flags) | name<<flagBits | value<<(flagBits+sizeBits)
	r[0], r[1], r[2] = byte(header), byte(header>>8), byte(header>>16)
}

func (r record) size() int {
	name, value := r.sizes()
	return sizeFor(name+value, r[0])
}

func (r record) parts() (name, value []byte) {
	n, v := r.sizes()
	split, end := headerSize+n, headerSize+n+v
	return r[headerSize:split:split], r[split:end:end]
}

// overwrite replaces the value if that leaves the record's size as it is.
func (r record) overwrite(value []byte) bool {
	name, old := r.sizes()
	if r.is(outside) || name+len(value) > maxInline || padded(name+len(value)) != padded(name+old) {
		return false
	}
	r.setHeader(r.flags(), name, len(value))
	copy(r[headerSize+name:], value)
	return true
}

func (r record) outsideNumber() uint32 { return binary.LittleEndian.Uint32(r[headerSize:]) }

func (r record) timer() int { return int(binary.LittleEndian.Uint32(r[r.size()-numberSize:])) }

func (r record) setTimer(place int) {
	binary.LittleEndian.PutUint32(r[r.size()-numberSize:], uint32(place))
}

// create writes a record that the index does not know yet.
func (d *Dict) create(name, value []byte, flags byte) (Ref, record) {
	if len(name)+len(value) <= maxInline {
		return d.createInline(name, value, flags)
	}
	if d.outside == nil {
		d.outside = new(pool[outsized])
	}
	bytes := append(append(make([]byte, 0, len(name)+len(value)), name...), value...)
	d.bytes += len(bytes)
	var number [numberSize]byte
	binary.LittleEndian.PutUint32(number[:], d.outside.add(outsized{bytes, len(name)}))
	return d.createInline(nil, number[:], flags|outside)
}

func (d *Dict) createInline(name, value []byte, flags byte) (Ref, record) {
	ref, r := d.allocate(sizeFor(len(name)+len(value), flags))
	r.setHeader(flags, len(name), len(value))
	copy(r[headerSize+copy(r[headerSize:], name):], value)
	return ref, r
}

func (d *Dict) dropOutsized(r record) {
	if r.is(outside) {
		d.bytes -= len(d.outside.items[r.outsideNumber()].bytes)
		d.outside.remove(r.outsideNumber())
	}
}
