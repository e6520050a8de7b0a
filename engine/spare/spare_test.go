package spare

import (
	"bytes"
	"testing"
)

func TestABufferNeverReachesPastWhatWasGiven(t *testing.T) {
	for size := 1; size < 2*MaxBytes; size += 1 + size/3 {
		memory := make([]byte, 3*size)
		Give(memory[:0:size])
		for _, room := range []int{size / 2, size, size + 1} {
			buffer := Take(room)
			if len(buffer) != 0 || cap(buffer) < room || cap(buffer) > max(2*room, minBytes) {
				t.Fatalf("for %d bytes, it lent %d of %d", room, len(buffer), cap(buffer))
			}
			buffer[:cap(buffer)][cap(buffer)-1] = 1
		}
		if bytes.IndexByte(memory[size:], 1) >= 0 {
			t.Fatalf("a buffer of %d bytes was lent as a larger one", size)
		}
	}
}

func TestGrowKeepsTheBytes(t *testing.T) {
	var got, want []byte
	for n := 0; len(want) < 2*MaxBytes; n++ {
		more := bytes.Repeat([]byte{byte(n)}, n*n)
		if got = Grow(got, len(more)); cap(got)-len(got) < len(more) {
			t.Fatalf("no room for %d bytes after %d", len(more), len(got))
		}
		got, want = append(got, more...), append(want, more...)
	}
	if !bytes.Equal(got, want) {
		t.Error("the bytes changed")
	}
}
