package precompiled

// A Kind is the type of a Value. The numbers are part of the ABI.
type Kind uint32

// The kinds, which are those of RESP2.
const (
	Null Kind = iota
	Integer
	String
	Status
	Error
	Array
)

func (k Kind) hasText() bool { return k == String || k == Status || k == Error }

// A Value crosses between a module and its host. An Array is followed by its elements.
type Value struct {
	Kind Kind
	// Number is an Integer's value, an Array's length, or the length of Text.
	Number int64
	Text   []byte
}

// Values is a queue of values. The zero value is empty.
type Values struct {
	cells []cell
	text  []byte

	// How much of each has been taken.
	cellsRead, textRead int
	// Unless limit is zero, what would pass it is only counted.
	limit, dropped int
}

type cell struct {
	kind   Kind
	number int64
}

const cellBytes = 16

// Add adds a value that has no text.
func (v *Values) Add(kind Kind, number int64) {
	if v.admits(0) {
		v.cells = append(v.cells, cell{kind, number})
	}
}

// AddText adds a copy of a String, Status or Error.
func AddText[T string | []byte](v *Values, kind Kind, text T) {
	if v.admits(len(text)) {
		v.text, v.cells = append(v.text, text...), append(v.cells, cell{kind, int64(len(text))})
	}
}

func (v *Values) admits(textBytes int) bool {
	if v.limit == 0 || v.size()+cellBytes+textBytes <= v.limit {
		return true
	}
	v.dropped += cellBytes + textBytes
	return false
}

func (v *Values) addList(list [][]byte) {
	v.Add(Array, int64(len(list)))
	for _, text := range list {
		AddText(v, String, text)
	}
}

// Next takes the first value, whose Text lasts until Reset.
func (v *Values) Next() (value Value, ok bool) {
	if v.cellsRead == len(v.cells) {
		return value, false
	}
	c := v.cells[v.cellsRead]
	v.cellsRead++
	value.Kind, value.Number = c.kind, c.number
	if c.kind.hasText() {
		value.Text = v.text[v.textRead:][:c.number:c.number]
		v.textRead += len(value.Text)
	}
	return value, true
}

// Reset empties the queue.
func (v *Values) Reset() { *v = Values{cells: v.cells[:0], text: v.text[:0]} }

func (v *Values) size() int { return cellBytes*len(v.cells) + len(v.text) + v.dropped }

func (v *Values) capacity() int { return cellBytes*cap(v.cells) + cap(v.text) }
