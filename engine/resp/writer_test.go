package resp

import (
	"bytes"
	"slices"
	"testing"
)

func TestALongReplyIsTheSameInPiecesOfBoundedSize(t *testing.T) {
	for _, size := range []int{hugeString + 1, hugeString + spillSize - 2, hugeString + spillSize - 1, hugeString + spillSize} {
		pauses, value := 0, bytes.Repeat([]byte("0123456"), size)[:size]
		whole, cut := &Writer{}, &Writer{Pause: func() { pauses++ }}
		for _, w := range []*Writer{whole, cut} {
			for i := range 50_000 {
				w.Bulk(value[:i%150])
			}
			w.Bulk(value)
		}
		pieces := append(slices.Clone(cut.Spilled), cut.Buffer)
		if !bytes.Equal(slices.Concat(pieces...), whole.Buffer) || cut.Len() != whole.Len() {
			t.Fatalf("with a string of %d bytes, the pieces differ from the whole", size)
		}
		if longest := len(slices.MaxFunc(pieces[1:], func(a, b []byte) int { return len(a) - len(b) })); longest > spillSize || len(pieces[0]) > 2*firstPiece || pauses < size/spillSize {
			t.Errorf("a string of %d bytes: %d pauses, and a piece of %d bytes", size, pauses, longest)
		}
	}
}
