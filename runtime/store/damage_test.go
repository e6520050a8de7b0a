package store_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/disk/disktest"
	"github.com/brinkcache/brink/runtime/store"
	"github.com/brinkcache/brink/runtime/store/frame"
)

func readFile(t *testing.T, dir disk.Dir, name string) []byte {
	file, err := dir.Open(name)
	must(t, err)
	size, _ := file.Size()
	data := make([]byte, size)
	_, _ = file.ReadAt(data, 0)
	return data
}

func edited(t *testing.T, dir *disktest.Dir, name string, edit func([]byte) []byte) *disktest.Dir {
	data, copied := edit(readFile(t, dir, name)), dir.Kill()
	file, err := copied.Create(name)
	must(t, err)
	_, err = file.WriteAt(data, 0)
	must(t, err)
	return copied
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at] ^= 0x10
		return data
	}
}

// snapshotOf returns the bytes of all files.
func snapshotOf(t *testing.T, dir disk.Dir) (all string) {
	for name := range strings.FieldsSeq(names(t, dir)) {
		all += name + string(readFile(t, dir, name))
	}
	return all
}

const (
	theSnapshot = "snapshot-0000000002"
	firstLog    = "log-0000000002"
	lastLog     = "log-0000000003"
	// recordSize is that of a frame from fill, for a key of one digit.
	recordSize = frame.HeadSize + 21
)

// closedStore has three keys in a snapshot, and three in each of two segments.
func closedStore(t *testing.T) *disktest.Dir {
	dir := disktest.New()
	n := open(t, dir, "appendfsync no")
	n.fill(0, 3)
	must(t, n.Save())
	for first := 3; first < 9; first += 3 {
		for i := first; i < first+3; i++ {
			n.fill(i, i+1)
			n.expect("waitaof 1 0 0", "[1 0]")
		}
		must(t, n.close())
		if first == 3 {
			n = open(t, dir, "appendfsync no")
		}
	}
	return dir
}

func TestTornTailIsDroppedAndNamed(t *testing.T) {
	dir := closedStore(t)
	for size := frame.FileHeaderSize; size < frame.FileHeaderSize+3*recordSize; size++ {
		whole, rest := (size-frame.FileHeaderSize)/recordSize, (size-frame.FileHeaderSize)%recordSize
		torn := edited(t, dir, lastLog, func(data []byte) []byte { return data[:size] })
		n := open(t, torn)
		n.expect("dbsize", fmt.Sprint(6+whole))
		n.fill(20, 21)
		must(t, n.close())
		if said := strings.Contains(n.logged.String(), fmt.Sprintf("file=memory/%s offset=%d", lastLog, size-rest)); said != (rest > 0) {
			t.Fatalf("cut to %d bytes, it logged: %s", size, &n.logged)
		}
		open(t, torn).expect("dbsize", fmt.Sprint(7+whole))
	}
}

func expectDamage(t *testing.T, dir *disktest.Dir, name string, from, to int) {
	t.Helper()
	before := snapshotOf(t, dir)
	n, err := tryOpen(t, dir)
	damage, _ := errors.AsType[*store.Damage](err)
	if damage == nil || damage.Path != dir.Path(name) || damage.Offset < int64(from) || damage.Offset > int64(to) {
		t.Fatalf("got %v, want damage to %s from %d to %d", err, name, from, to)
	}
	if must(t, n.close()); snapshotOf(t, dir) != before {
		t.Fatal("the files were changed")
	}
}

func TestAnyDamagedByteStopsTheStart(t *testing.T) {
	dir := closedStore(t)
	for _, name := range []string{theSnapshot, firstLog, lastLog} {
		size := len(readFile(t, dir, name))
		if name == lastLog {
			size -= frame.HeadSize // The last frame is empty.
		}
		for at := range size {
			expectDamage(t, edited(t, dir, name, flip(at)), name, at-2*recordSize, at)
		}
	}
}

func TestMissingPartsStopTheStart(t *testing.T) {
	dir := closedStore(t)
	for removed, blamed := range map[string]string{theSnapshot: firstLog, firstLog: lastLog} {
		without := dir.Kill()
		must(t, without.Remove(removed))
		expectDamage(t, without, blamed, 0, frame.FileHeaderSize)
	}
	for size := range readFile(t, dir, theSnapshot) {
		expectDamage(t, edited(t, dir, theSnapshot, func(data []byte) []byte { return data[:size] }), theSnapshot, 0, size)
	}
	expectDamage(t, edited(t, dir, firstLog, func(data []byte) []byte { return data[:frame.FileHeaderSize+recordSize] }), lastLog, 0, frame.FileHeaderSize)
}

func TestLaterFormatIsRefused(t *testing.T) {
	_, err := tryOpen(t, edited(t, closedStore(t), firstLog, func(data []byte) []byte {
		data[8]++
		binary.LittleEndian.PutUint64(data[24:], xxhash.Sum64(data[:24]))
		return data
	}))
	if err == nil || !strings.Contains(err.Error(), firstLog+": the file has format 2") {
		t.Errorf("got %v", err)
	}
}

func TestRepair(t *testing.T) {
	for _, test := range []struct {
		name          string
		at            int
		keys, leftOut int
	}{
		{firstLog, frame.FileHeaderSize + recordSize + 45, 4, 6},
		{theSnapshot, frame.FileHeaderSize + 45, 6, 0},
		{theSnapshot, 0, 6, 0},
	} {
		dir := edited(t, closedStore(t), test.name, flip(test.at))
		before, damaged := snapshotOf(t, dir), readFile(t, dir, test.name)
		for _, repair := range []bool{false, true} {
			found, err := store.Check(dir, repair, func(int64, int64) {})
			if err != nil || len(found.Damage) != 1 || found.Keys != test.keys || found.LeftOut != test.leftOut {
				t.Fatalf("%+v: got %+v, %v", test, found, err)
			}
			if changed := snapshotOf(t, dir) != before; changed != repair {
				t.Fatalf("%+v: with repair %v, changed is %v", test, repair, changed)
			}
		}
		open(t, dir).expect("dbsize", fmt.Sprint(test.keys))
		if string(readFile(t, dir, test.name+".original")) != string(damaged) {
			t.Errorf("%+v: the original was not kept", test)
		}
	}
}
