package number

import (
	"encoding/binary"
	"math/bits"
)

// IntRoom is the spare capacity with which AppendInt and AppendUint never allocate.
const IntRoom = 20

// AppendInt appends n in decimal, in a third of the time that strconv takes.
// It may overwrite the seven bytes of capacity after that.
func AppendInt(dst []byte, n int64) []byte {
	magnitude := uint64(n)
	if n < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	return AppendUint(dst, magnitude)
}

// AppendUint is AppendInt for an unsigned n.
func AppendUint(dst []byte, n uint64) []byte {
	const word, zeros = 100_000_000, 0x30303030_30303030
	if n >= word {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/word), spell(n%word)|zeros)
	}
	digits := spell(n)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*leading&63))
	return dst[:len(dst)-leading]
}

// spell returns the eight digits of n, the most significant in the lowest byte. Each
// step divides every lane of the word by a power of ten, with one multiplication.
func spell(n uint64) uint64 {
	high := n * 109_951_163 >> 40
	n = high | (n-high*10_000)<<32
	high = n * 10_486 >> 20 & 0x7F_0000007F
	n = high | (n-high*100)<<16
	high = n * 103 >> 10 & 0x000F_000F_000F_000F
	return high | (n-high*10)<<8
}
