package engine_test

import (
	"testing"

	"github.com/brinkcache/brink/engine"
)

func TestSlotOf(t *testing.T) {
	for key, want := range map[string]engine.Slot{
		"":                     0,
		"123456789":            0x31c3, // the CRC's check value
		"foo":                  12182,
		"user:42":              15880,
		"cart:{user:42}:items": 15880,
		"{user:42}{other}":     15880,
		"foo{}{bar}":           8363, // an empty first tag: the whole key
		"foo{{bar}}zap":        engine.SlotOf([]byte("{bar")),
	} {
		expect(t, "the slot of "+key, engine.SlotOf([]byte(key)), want)
	}
}

func TestSlotOfKeysOfEveryLength(t *testing.T) {
	const text = "\xfb\x00z|The quick brown fox jumps\xff over it"
	var crc uint16
	for n := range len(text) {
		expect(t, "the slot of "+text[:n], engine.SlotOf([]byte(text[:n])), engine.Slot(crc%engine.Slots))
		for at := range n + 1 {
			tagged := text[:at] + "{foo}" + text[at:n]
			expect(t, "the slot of "+tagged, engine.SlotOf([]byte(tagged)), 12182)
		}
		crc ^= uint16(text[n]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
}

func TestPatternSlot(t *testing.T) {
	for pattern, pinned := range map[string]bool{
		"cart:{user:42}:*": true, "user:42": true, "{user:42}[ab]": true,
		"*{user:42}": false, "{user:4?}": false, "{}{user:42}*": false, `\{user:42}`: false, "{user:42*": false,
	} {
		slot, got := engine.PatternSlot([]byte(pattern))
		if got != pinned || pinned && slot != 15880 {
			t.Errorf("PatternSlot(%s) = %d, %v", pattern, slot, got)
		}
	}
}
