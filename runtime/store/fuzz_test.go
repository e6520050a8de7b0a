package store_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/disk/disktest"
	"github.com/brinkcache/brink/runtime/store"
	"github.com/brinkcache/brink/runtime/store/frame"
)

// Whatever replaces a part of a file, the store opens with an unbroken run of its
// writes, or names the damage. A repair then leaves a store that opens.
func FuzzFiles(f *testing.F) {
	for file := range uint8(3) {
		f.Add(file, uint16(frame.FileHeaderSize+recordSize), uint16(recordSize), []byte{})
		f.Add(file, uint16(200), uint16(0), []byte("E\xff\xff\xff\xff\xff\xff\x7f"))
	}
	f.Fuzz(func(t *testing.T, file uint8, at, length uint16, replacement []byte) {
		dir := edited(t, closedStore(t), []string{theSnapshot, firstLog, lastLog}[file%3], func(data []byte) []byte {
			from := min(int(at), len(data))
			return slices.Replace(data, from, min(from+int(length), len(data)), replacement...)
		})
		n, err := tryOpen(t, dir)
		if _, named := errors.AsType[*store.Damage](err); named {
			must(t, n.close())
			_, err = store.Check(dir, true, func(int64, int64) {})
			must(t, err)
			open(t, dir)
			return
		}
		must(t, err)
		for i := range max(6, n.engine.Space(0).Usage().Keys) {
			n.expect(fmt.Sprint("get key:", i), fmt.Sprintf(`"value:%d"`, i))
		}
	})
}

// Records with right checksums are refused, or give data that a snapshot keeps.
func FuzzRecords(f *testing.F) {
	k, one := []byte("k"), []byte("1")
	f.Add([]byte(engine.Effects{}.Append(0, engine.EffectSet, k, one).Append(1, "rpush", k, one, k).AppendKeyless(0, engine.EffectSwap, one)))
	f.Add([]byte(engine.Effects{}.Append(0, "zadd", k, one, k).Append(0, "@deadline", k, []byte("1800000000000")).AppendKeyless(2, "@flush")))
	f.Add([]byte(engine.Effects{}.Append(0, "xadd", k, one, k, k).Append(1, "hset", k, k, one).Append(1, "hdel", k, k).Append(2, "sadd", k, one)))
	f.Fuzz(func(t *testing.T, effects []byte) {
		dir := disktest.New()
		file, err := dir.Create("log-0000000001")
		must(t, err)
		w, err := frame.NewWriter(file, frame.Log)
		must(t, err)
		must(t, w.Write(frame.Head{Kind: frame.Effects, Number: 1}, append(make([]byte, frame.HeadSize), effects...)))
		n, err := tryOpen(t, dir)
		if err != nil {
			return
		}
		want := n.contents()
		must(t, n.Save())
		must(t, n.close())
		if got := open(t, dir).contents(); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}
