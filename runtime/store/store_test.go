package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/disk/disktest"
)

// stall makes the next sync wait for resume, and then end as resume says.
func stall(dir *disktest.Dir) (stalled chan struct{}, resume chan error) {
	stalled, resume = make(chan struct{}), make(chan error)
	var first atomic.Bool
	dir.Before(func(operation, _ string) error {
		if operation != "sync" || first.Swap(true) {
			return nil
		}
		close(stalled)
		return <-resume
	})
	return stalled, resume
}

func TestNoOneSeesAWriteBeforeItIsDurable(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir, "space 1 cache")
	log, reader, cached := n.engine.Log(), n.engine.NewClient(nil), n.engine.NewClient(nil)
	stalled, resume := stall(dir)
	n.start(n.client, "set k new")
	<-stalled
	n.start(reader, "get k") // It would hang if the sync held the key's lock.
	if log.Released(n.client.Needs()) || log.Released(reader.Needs()) {
		t.Error("a reply could be sent before the sync")
	}
	cached.Select(1)
	if n.start(cached, "set c 1; get c"); !log.Released(cached.Needs()) {
		t.Error("a cache space waits for the disk")
	}
	resume <- nil
	must(t, log.Await(t.Context(), reader.Needs()))
}

// holdASync stalls the sync of one INCR, and counts those that follow.
func (n *node) holdASync(dir *disktest.Dir) (resume chan<- error, syncs *atomic.Int64) {
	stalled, resume := stall(dir)
	n.start(n.client, "incr n")
	<-stalled
	syncs = new(atomic.Int64)
	dir.Before(func(operation, _ string) error {
		syncs.Add(engine.OneIf(operation == "sync"))
		return nil
	})
	return resume, syncs
}

func TestWritesThatWaitShareASync(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir)
	resume, syncs := n.holdASync(dir)
	for range 100 {
		n.start(n.client, "incr n")
	}
	resume <- nil
	if n.expect("get n", `"101"`); syncs.Load() != 1 {
		t.Errorf("100 writes took %d syncs", syncs.Load())
	}
}

func TestLargeWritesThatWaitShareASyncAndAreAllKept(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir)
	resume, syncs := n.holdASync(dir)
	for i, size := range []int{10, 700 << 10, 400 << 10, 10, 2 << 20, 10} {
		n.start(n.client, fmt.Sprintf("incr n; append s %s", strings.Repeat(fmt.Sprint(i), size)))
	}
	resume <- nil
	if n.expect("get n", `"7"`); syncs.Load() != 1 {
		t.Errorf("the writes took %d syncs", syncs.Load())
	}
	if open(t, dir.CutPower(rand.New(rand.NewPCG(1, 1)))).contents() != n.contents() {
		t.Error("a power cut changed the data")
	}
}

func TestFailedSync(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir, "space 1 cache")
	n.expect("set k old; copy k kept db 1", "[+OK 1]")
	reader := n.engine.NewClient(nil)
	stalled, resume := stall(dir)
	n.start(n.client, "set k new; set other 1")
	<-stalled
	n.start(reader, "get k")
	resume <- syscall.EIO
	for _, client := range []*engine.Client{n.client, reader} {
		if err := n.engine.Log().Await(t.Context(), client.Needs()); !errors.Is(err, engine.ErrUnknown) {
			t.Errorf("got %v", err)
		}
	}
	n.client.ForgetLoss()
	n.expect("mget k other", `["old" nil$]`)
	n.expect("del k", "-MISCONF writes are refused, because the log could not be written (input/output error)")
	n.expect("save", "-MISCONF")
	n.client.Select(1)
	n.expect("append kept er", "5")
	n.expect("move kept 0", "-MISCONF")
	must(t, n.close())
	open(t, dir, "space 1 cache").expect("mget k other", `["old" nil$]`)
}

func TestNodeStopsIfItCannotReload(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir)
	n.fill(0, 3)
	must(t, dir.Remove("log-0000000001"))
	dir.Before(func(string, string) error { return syscall.EIO })
	n.expect("set k v", "-UNKNOWN")
	n.expect("get key:1", "-UNKNOWN")
	if err := n.close(); err == nil || !n.stopped.Load() {
		t.Errorf("got %v, and stopped is %v", err, n.stopped.Load())
	}
}

func TestEachSpaceChooses(t *testing.T) {
	spaces := []string{"appendfsync no", "space 1 cache, 2 appendfsync always"}
	dir := disktest.New()
	n := open(t, dir, spaces...)
	n.expect("swapdb 0 1", "-ERR spaces 0 and 1")
	n.expect("swapdb 0 2", "-ERR spaces 0 and 2")
	n.expect("set k v; copy k k db 1; copy k k db 2", "[+OK 1 1]")
	for seed := range uint64(10) {
		again := open(t, dir.CutPower(rand.New(rand.NewPCG(seed, 0))), spaces...)
		for space, want := range []string{"1", "0", "1"} {
			again.client.Select(space)
			again.expect("dbsize", want)
		}
	}
	for want, lines := range map[string][]string{"holds data of space 2": {"space 2 cache"}, "raise databases": {"databases 2"}} {
		if _, err := tryOpen(t, dir.Kill(), lines...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: got %v", lines, err)
		}
	}
	n.client.Select(2)
	n.expect("flushdb", "+OK")
	open(t, dir.Kill(), "space 2 cache").expect("get k", `"v"`)
}

func TestEverySecondSyncsUnasked(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir, "appendfsync everysec")
	stalled, resume := stall(dir)
	n.fill(0, 1)
	<-stalled
	n.fill(1, 2) // It does not wait for the sync.
	resume <- nil
}

func TestSnapshotsOnly(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir, "appendonly no")
	n.fill(0, 2)
	n.expect("waitaof 1 0 0", "-ERR WAITAOF cannot be used")
	open(t, dir.Kill()).expect("dbsize", "0")

	dir.Before(func(string, string) error { return syscall.ENOSPC })
	n.expect("save", "-ERR no space left")
	n.expect("set k v", "-MISCONF writes are refused until a snapshot succeeds")
	dir.Before(nil)
	n.expect("save", "+OK")
	n.fill(2, 3)
	n.set("save", "1 1")
	eventually(t, "the rule takes a snapshot", func() bool { return open(t, dir.Kill()).do("dbsize") == "3" })

	n.fill(3, 4)
	must(t, n.close())
	n = open(t, dir, "appendonly no")
	n.expect("dbsize", "4")
	n.fill(4, 5)
	must(t, n.PrepareStop(false, true))
	must(t, n.close())
	open(t, dir).expect("dbsize", "4")
}

func TestFilesStayInProportionToTheData(t *testing.T) {
	dir := disktest.New()
	n := open(t, dir, "appendfsync no", "auto-aof-rewrite-min-size 100kb")
	small := func() bool { return len(snapshotOf(t, dir.Kill())) < 120<<10 }
	for range 1000 {
		n.expect("set k "+strings.Repeat("x", 1000), "+OK")
	}
	eventually(t, "overwritten values leave the disk", small)
	n.expect("setrange k 1000000 x", "1000001")
	must(t, n.Save())
	n.expect("del k", "1")
	eventually(t, "deleted values leave the disk", small)
}

// Transfers between accounts keep their sum, so a snapshot that mixes two moments shows.
func TestSnapshotIsOneMoment(t *testing.T) {
	const accounts = 5000
	dir := disktest.New()
	n := open(t, dir, "appendonly no")
	var (
		writers sync.WaitGroup
		stop    atomic.Bool
	)
	for i := range accounts {
		n.start(n.client, fmt.Sprint("set a", i, " 0"))
	}
	for seed := range uint64(2) {
		client, random := n.engine.NewClient(nil), rand.New(rand.NewPCG(seed, 0))
		writers.Go(func() {
			for !stop.Load() {
				n.start(client, fmt.Sprint("incr a", random.IntN(accounts), "; decr a", random.IntN(accounts)))
			}
		})
	}
	defer writers.Wait()
	defer stop.Store(true)
	for range 3 {
		must(t, n.Save())
		copied, sum := open(t, dir.Kill(), "appendonly no"), 0
		for i := range accounts {
			var balance int
			_, err := fmt.Sscanf(copied.do(fmt.Sprint("get a", i)), `"%d"`, &balance)
			must(t, err)
			sum += balance
		}
		if sum != 0 {
			t.Fatalf("the accounts add up to %d", sum)
		}
	}
}

func TestStoreLargerThanMaxmemoryIsNotTrimmed(t *testing.T) {
	dir := disktest.New()
	open(t, dir).expect("setrange k 3000000 x", "3000001")
	if _, err := tryOpen(t, dir.Kill(), "maxmemory 2mb", "maxmemory-policy allkeys-lru"); err == nil || !strings.Contains(err.Error(), "raise maxmemory") {
		t.Errorf("got %v", err)
	}
	n := open(t, dir.Kill(), "maxmemory 2mb")
	n.engine.NewJanitor().Step()
	n.expect("strlen k", "3000001")
	n.expect("set other 1", "-OOM")
	if must(t, n.close()); !strings.Contains(n.logged.String(), "larger than maxmemory") {
		t.Errorf("it logged: %s", &n.logged)
	}
}

func TestRedisDirectoryIsNotTakenForAnEmptyStore(t *testing.T) {
	for _, name := range []string{"dump.rdb", "appendonly.aof", "appendonlydir"} {
		fresh, used := t.TempDir(), t.TempDir()
		n := open(t, disk.OS(used))
		n.expect("incr k", "1")
		must(t, n.close())
		for _, dir := range []string{fresh, used} {
			if path := filepath.Join(dir, name); filepath.Ext(name) == "" {
				must(t, os.Mkdir(path, 0o700))
			} else {
				must(t, os.WriteFile(path, []byte("REDIS"), 0o600))
			}
		}
		if _, err := tryOpen(t, disk.OS(fresh)); err == nil || !strings.Contains(err.Error(), name+" is Redis's data") {
			t.Errorf("got %v", err)
		}
		open(t, disk.OS(used)).expect("incr k", "2")
	}
}

func TestSwapWithAMissingSpaceIsNotDamage(t *testing.T) {
	for _, swap := range []string{"swapdb 0 15", "swapdb 15 0"} {
		dir := disktest.New()
		open(t, dir, "databases 16").expect("set k v; "+swap, "[+OK +OK]")
		_, err := tryOpen(t, dir.Kill(), "databases 8")
		if got := fmt.Sprint(err); !strings.Contains(got, "space 15, but the spaces are 0 to 7: raise databases") || strings.Contains(got, "damage") {
			t.Errorf("after %s: got %s", swap, got)
		}
	}
}
