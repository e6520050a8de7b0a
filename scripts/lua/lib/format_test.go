package lib_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
)

// string.format agrees with Go's fmt wherever that means the same as C's, and %q can be read back.
func FuzzFormat(f *testing.F) {
	f.Add(uint8(0), uint8(0), uint8(0), 0.5, []byte("a\"\\\r\n\x001"))
	f.Add(uint8(5), uint8(12), uint8(3), -1234.5675, []byte("\xff"))
	f.Add(uint8(2), uint8(99), uint8(99), 1e300, []byte{})
	check := checker(f, `
		local format, number, want, text = ...
		is(want, string.format(format, tonumber(number)))
		assert(loadstring('return ' .. string.format('%q', text))() == text)`)
	f.Fuzz(func(t *testing.T, flags, width, precision uint8, number float64, text []byte) {
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return
		}
		var prefix strings.Builder
		prefix.WriteByte('%')
		for i, flag := range "-+ 0" {
			if flags>>i&1 != 0 {
				prefix.WriteRune(flag)
			}
		}
		prefix.WriteString(strconv.Itoa(1 + int(width)%99))
		digits := fmt.Sprint(prefix.String(), ".", precision%100)
		values := map[string]any{digits + "f": number, digits + "e": number, digits + "G": number}
		if math.Abs(number) < 1<<63 {
			values[prefix.String()+"d"] = int64(number)
		}
		for format, value := range values {
			check(t, []byte(format), strconv.AppendFloat(nil, number, 'g', -1, 64), fmt.Appendf(nil, format, value), text)
		}
	})
}
