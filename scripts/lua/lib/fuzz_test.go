package lib_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/brinkcache/brink/scripts/lua"
)

// checker returns a function that fails the test if source raises an error on the given arguments.
// Input that passes a limit is no fault.
func checker(f *testing.F, source string) func(t *testing.T, args ...[]byte) {
	m := newMachine(f, true)
	script := m.compile(source)
	return func(t *testing.T, args ...[]byte) {
		err := m.run(script, lua.Limits{Memory: 8 << 20, Timeout: time.Second}, args...)
		if err != nil && !errors.Is(err, lua.ErrMemory) && !errors.Is(err, lua.ErrTimeout) {
			t.Error(err)
		}
	}
}

func FuzzString(f *testing.F) {
	f.Add([]byte("k=v, n=12"), []byte("(%w+)=(%w*)"))
	f.Add([]byte("3.25"), []byte("%-8.3f %q %#x %5s"))
	f.Add([]byte("a(b)\x00"), []byte("()%b()%f[%z]"))
	check := checker(f, `
		local text, pattern = ...
		pcall(string.format, pattern, text, text, text, text)
		pcall(string.gsub, text, pattern, pattern)
		local ok, same, count = pcall(string.gsub, text, pattern, '%0')
		if not ok then return end
		assert(same == text)
		local found, first = pcall(string.match, text, pattern)
		assert(not found or (first ~= nil) == (count > 0))`)
	f.Fuzz(func(t *testing.T, text, pattern []byte) { check(t, text, pattern) })
}

func FuzzCJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,{}],"b":"\u00e9\n"}`, `"\ud83d\ude00"`, `[0x1p4,+1,nan,1e999]`, `[[[`, `{"a"`, `"\u12`, "1\x00",
	} {
		f.Add([]byte(seed))
	}
	check := checker(f, `
		local text, valid = ...
		cjson.encode_invalid_numbers('null')
		assert(cjson.decode(cjson.encode(text)) == text)
		local ok, value = pcall(cjson.decode, text)
		if ok then
			local once = cjson.encode(cjson.decode(cjson.encode(value)))
			assert(cjson.encode(cjson.decode(once)) == once)
		else
			assert(not valid or value:find('unicode') or value:find('nested'), value)
		end`)
	f.Fuzz(func(t *testing.T, text []byte) {
		if json.Valid(text) && utf8.Valid(text) {
			check(t, text, text)
		} else {
			check(t, text)
		}
	})
}

func FuzzCMsgpack(f *testing.F) {
	for _, seed := range []string{
		"\x82\xa1a\x93\x01\xc0\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00\xd9\x01b\xc3", "\xdd\xff\xff\xff\xff", "\x81\xc0\x01", "\xd3\x80", "\xc4\x00",
	} {
		f.Add([]byte(seed))
	}
	check := checker(f, `
		local data = ...
		assert(cmsgpack.unpack(cmsgpack.pack(data)) == data)
		local ok, offset, value = pcall(cmsgpack.unpack_one, data)
		if not ok then return end
		assert(offset == -1 or offset > 0 and offset < #data)
		local again, rest = pcall(cmsgpack.unpack_one, cmsgpack.pack(value))
		assert(again and rest == -1 or rest == 'table index is nil', rest) -- A key may be too deep to pack.`)
	f.Fuzz(func(t *testing.T, data []byte) { check(t, data) })
}

func FuzzStruct(f *testing.F) {
	for _, seed := range []string{">I2i3d", "!4 b x i32 T", "Bc0 s", "<fc2", "i0", "c99999999999"} {
		f.Add([]byte(seed), []byte("\x02abc\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"))
	}
	check := checker(f, `
		local format, data = ...
		local fields = {pcall(struct.unpack, format, data)}
		if not fields[1] then return end
		local used = table.remove(fields) - 1
		assert(used <= #data)
		local fixed, size = pcall(struct.size, format)
		if fixed then
			assert(size == used and #struct.pack(format, unpack(fields, 2)) == used)
		end`)
	f.Fuzz(func(t *testing.T, format, data []byte) { check(t, format, data) })
}
