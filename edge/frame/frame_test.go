package frame

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
)

func writeEveryType(out engine.Reply) {
	out.Array(15)
	out.Null()
	out.NullArray()
	out.Bool(true)
	out.Int(math.MinInt64)
	out.Double(1.5)
	out.Double(math.Inf(-1))
	out.BigNumber([]byte("123"))
	out.Status("OK")
	out.Error("ERR no")
	out.Bulk([]byte("\xff"))
	out.BulkString("a\"\n")
	out.Verbatim("txt", []byte("hi"))
	out.Set(0)
	out.Push(1)
	out.Set(1)
	out.Array(0)
	out.Map(3)
	for _, key := range []func(){func() { out.BulkString("k") }, func() { out.BulkString("$error") }, func() { out.Int(1) }} {
		key()
		out.Map(0)
	}
}

func TestExactKeepsEveryType(t *testing.T) {
	var want, got engine.Tape
	out := Exact.NewEncoder()
	want.Null()
	writeEveryType(&want)
	out.Array(2)
	want.Play(out)
	err := (&Decoder{Format: Exact}).Each(out.Bytes(), func(f *Frame) error {
		f.Play(&got)
		f.Play(&got)
		return f.Err()
	})
	if err != nil || !got.Equal(&want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestSpellings(t *testing.T) {
	for format, want := range map[Format]string{
		Msgpack: "\x9f\xc0\xc0\xc3\xd3\x80\x00\x00\x00\x00\x00\x00\x00\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00\xcb\xff\xf0\x00\x00\x00\x00\x00\x00" +
			"\xa3123\xa2OK\xc7\x06\x01ERR no\xc4\x01\xff\xa3a\"\n\xa2hi\x90\x91\x91\x90\x83\xa1k\x80\xa6$error\x80\x01\x80",
		JSON: `[null,null,true,-9223372036854775808,1.5,{"$double":"-inf"},"123","OK",{"$error":"ERR no"},{"$base64":"/w=="},` +
			`"a\"\u000a","hi",[],[[[]]],{"k":{},"$\u0022$error\u0022":{},"$1":{}}]` + "\n",
	} {
		out := format.NewEncoder()
		if writeEveryType(out); string(out.Bytes()) != want || format == JSON && !json.Valid(out.Bytes()) {
			t.Errorf("got %q\nwant %q", out.Bytes(), want)
		}
	}
}

func TestArguments(t *testing.T) {
	const want = "a|\xff||-5|1.5|18446744073709551615"
	for format, message := range map[Format]string{
		Msgpack: "\x91\x96\xa1a\xc4\x01\xff\xa0\xfb\xca\x3f\xc0\x00\x00\xcf\xff\xff\xff\xff\xff\xff\xff\xff",
		JSON:    "\r\n" + `[["a", {"$base64": "/w=="}, "", -5, 15e-1, 18446744073709551615]]` + "\r\n\n",
	} {
		var got []string
		err := (&Decoder{Format: format}).Each([]byte(message), func(f *Frame) error {
			for _, arg := range f.Command(nil) {
				got = append(got, string(arg))
			}
			return f.Err()
		})
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("\x91", depth) + "\x01" }
	for _, c := range []struct {
		format  Format
		message string
		want    error
	}{
		{Msgpack, nested(MaxDepth), nil},
		{Msgpack, nested(MaxDepth + 1), errTooDeep},
		{Exact, nested(100_000), nil},
		{JSON, strings.Repeat("[", MaxDepth) + "1" + strings.Repeat("]", MaxDepth), nil},
		{JSON, strings.Repeat("[", 1_000_000), errTooDeep},
		{Msgpack, "\xdd\x00\x20\x00\x00" + strings.Repeat("\x00", 1<<21), errTooMany},
		{Msgpack, "\xdd\xff\xff\xff\xff", errCutShort},
		{Msgpack, "\x91\xdf\xff\xff\xff\xff", errCutShort},
		{Msgpack, "\x91\xdb\xff\xff\xff\xff", errCutShort},
		{Msgpack, "\x91\xc9\xff\xff\xff\xff\x01", errCutShort},
		{Msgpack, "\x92\x01", errCutShort},
		{Msgpack, "\x91\xd4\x09\x00", errExtension},
		{Msgpack, "\xa1a", errNotArray},
		{JSON, `["a"`, errCutShort},
	} {
		if err := (&Decoder{Format: c.format}).Each([]byte(c.message), func(*Frame) error { return nil }); !errors.Is(err, c.want) {
			t.Errorf("%.20q: got %v, want %v", c.message, err, c.want)
		}
	}
}

// Whatever decodes must be whole values, which the JSON encoder can spell.
func FuzzDecoder(f *testing.F) {
	for _, format := range []Format{Msgpack, JSON, Exact} {
		out := format.NewEncoder()
		writeEveryType(out)
		f.Add(uint8(format), out.Bytes())
	}
	f.Fuzz(func(t *testing.T, format uint8, message []byte) {
		_ = (&Decoder{Format: Format(format % 2)}).Each(message, func(f *Frame) error {
			for f.More() {
				out := JSON.NewEncoder()
				if f.Play(out); f.Err() != nil || !json.Valid(out.Bytes()) {
					t.Fatalf("%q: %v", out.Bytes(), f.Err())
				}
			}
			return nil
		})
	})
}

func TestMsgpackCallAllocatesNothing(t *testing.T) {
	message, decoder, args := []byte("\x93\xa4call\x01\x92\xa3get\xa1k"), Decoder{}, make([][]byte, 0, 2)
	answers := Answers{Frames: Msgpack.NewEncoder()}
	allocations := testing.AllocsPerRun(100, func() {
		answers.Frames.Reset()
		_ = decoder.Each(message, func(f *Frame) error {
			f.Text()
			answers.Expect(f.Int())
			answers.Bulk(f.Command(args)[1])
			answers.End()
			return nil
		})
	})
	if got := string(answers.Frames.Bytes()); allocations != 0 || got != "\x93\xa2ok\x01\xa1k" {
		t.Errorf("%v allocations for %q", allocations, got)
	}
}
