// Package disktest has a directory in memory that can lose power, and fail on demand.
package disktest

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/brinkcache/brink/runtime/disk"
)

// sector is the unit in which unsynced bytes are kept or lost. It is smaller than
// any disk's, so that short writes tear too.
const sector = 64

// A Dir implements disk.Dir.
type Dir struct {
	mu      sync.Mutex
	before  func(operation, name string) error
	files   names
	durable names
	changes []func(names) // to the names, since they were synced
}

type names map[string]*content

type content struct{ now, durable []byte }

// New returns an empty directory.
func New() *Dir { return &Dir{files: names{}, durable: names{}} }

// Before has hook called before each create, write, truncate, sync, rename,
// remove and syncdir. If it returns an error, so does the operation, and a
// write is left half done.
func (d *Dir) Before(hook func(operation, name string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.before = hook
}

func (d *Dir) hook(operation, name string) error {
	d.mu.Lock()
	before := d.before
	d.mu.Unlock()
	if before == nil {
		return nil
	}
	return before(operation, name)
}

func (d *Dir) do(operation, name string, change func()) error {
	if err := d.hook(operation, name); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	return nil
}

func (d *Dir) changeNames(operation, name string, change func(names)) error {
	return d.do(operation, name, func() {
		change(d.files)
		d.changes = append(d.changes, change)
	})
}

// Kill returns the directory as a new process would find it if this one ended now.
func (d *Dir) Kill() *Dir {
	d.mu.Lock()
	defer d.mu.Unlock()
	after := New()
	for name, c := range d.files {
		after.files[name] = &content{now: bytes.Clone(c.now), durable: c.durable}
	}
	after.durable = maps.Clone(after.files)
	return after
}

// CutPower returns the directory as it could be after a power cut: with any of
// the unsynced changes to names, and any of the unsynced sectors.
func (d *Dir) CutPower(random *rand.Rand) *Dir {
	d.mu.Lock()
	defer d.mu.Unlock()
	after, odds := New(), random.Float64()*1.4-0.2
	survives := func() bool { return random.Float64() < odds }
	maps.Copy(after.files, d.durable)
	for _, change := range d.changes {
		if survives() {
			change(after.files)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after.files)) {
		c := after.files[name]
		size := []int{len(c.durable), len(c.now), len(c.now), (len(c.durable) + len(c.now)) / 2}[random.IntN(4)]
		kept := resized(bytes.Clone(c.durable), size)
		for at := 0; at < min(size, len(c.now)); at += sector {
			if survives() {
				copy(kept[at:], c.now[at:min(len(c.now), at+sector)])
			}
		}
		after.files[name] = &content{now: kept, durable: bytes.Clone(kept)}
	}
	after.durable = maps.Clone(after.files)
	return after
}

func resized(data []byte, size int) []byte {
	return append(data, make([]byte, max(0, size-len(data)))...)[:size]
}

// Path implements disk.Dir.
func (d *Dir) Path(name string) string { return "memory/" + name }

// List implements disk.Dir.
func (d *Dir) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.files)), nil
}

// Create implements disk.Dir.
func (d *Dir) Create(name string) (disk.File, error) {
	c := new(content)
	return file{d, name, c}, d.changeNames("create", name, func(n names) { n[name] = c })
}

// Open implements disk.Dir.
func (d *Dir) Open(name string) (disk.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[name] == nil {
		return nil, fs.ErrNotExist
	}
	return file{d, name, d.files[name]}, nil
}

// Rename implements disk.Dir.
func (d *Dir) Rename(from, to string) error {
	return d.changeNames("rename", from, func(n names) {
		if c := n[from]; c != nil {
			n[to] = c
			delete(n, from)
		}
	})
}

// Remove implements disk.Dir.
func (d *Dir) Remove(name string) error {
	return d.changeNames("remove", name, func(n names) { delete(n, name) })
}

// Sync implements disk.Dir.
func (d *Dir) Sync() error {
	return d.do("syncdir", "", func() { d.durable, d.changes = maps.Clone(d.files), nil })
}

type file struct {
	dir  *Dir
	name string
	*content
}

func (f file) Close() error { return nil }

func (f file) ReadAt(into []byte, offset int64) (int, error) {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	return bytes.NewReader(f.now).ReadAt(into, offset)
}

func (f file) Size() (int64, error) {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	return int64(len(f.now)), nil
}

func (f file) WriteAt(data []byte, offset int64) (int, error) {
	err := f.dir.hook("write", f.name)
	if err != nil {
		data = data[:len(data)/2]
	}
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.now = resized(f.now, max(len(f.now), int(offset)+len(data)))
	return copy(f.now[offset:], data), err
}

func (f file) Truncate(size int64) error {
	return f.dir.do("truncate", f.name, func() { f.now = resized(f.now, int(size)) })
}

func (f file) Sync() error {
	return f.dir.do("sync", f.name, func() { f.durable = bytes.Clone(f.now) })
}
