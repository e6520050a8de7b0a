package packed

import (
	"bytes"
	"slices"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	var strings [][]byte
	for _, length := range []int{MaxLength, 0, 1, 127, 128, 255, 256} {
		strings = append(strings, bytes.Repeat([]byte{0xff}, length))
	}
	p := make(Strings, Size(strings...))
	room := []byte(p)
	for _, s := range strings {
		room = Put(room, s)
	}
	if len(room) != 0 || p[0] >= Foreign || p.Len() != len(strings) || !slices.EqualFunc(slices.Collect(p.All()), strings, bytes.Equal) {
		t.Fatalf("%d strings came back, with %d bytes left over", p.Len(), len(room))
	}
	for i, s := range strings {
		if at, rank := p.Find(s, 1); rank != i || at != p.Skip(0, i) {
			t.Errorf("string %d was found at offset %d, rank %d", i, at, rank)
		}
	}
	if at, rank := p[:p.Skip(0, 6)].Find(strings[1], 2); at != -1 || rank != 3 {
		t.Errorf("a value was taken for a name: offset %d, rank %d", at, rank)
	}
}
