package scripts

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
)

// The bounds on the scripts that a space remembers only because EVAL ran them.
// Those of SCRIPT LOAD stay until SCRIPT FLUSH, as clients expect.
const (
	maxEvaluated      = 500
	maxEvaluatedBytes = 16 << 20
)

const (
	// maxKeptBytes bounds a space's scripts from SCRIPT LOAD, and likewise its
	// libraries, because neither can be evicted or counts against maxmemory.
	maxKeptBytes = 64 << 20
	// callableBytes is about what a script or a function occupies beside its source.
	callableBytes = 512
)

func errTooMuchCode(what, remedy string) error {
	return engine.Errorf("OOM the %s of this space would take more than %d MiB; make room with %s", what, maxKeptBytes>>20, remedy)
}

// A script is what EVAL runs.
type script struct {
	callable
	original string // with its shebang
	lastUse  recency
}

func newScript(original []byte) (*script, error) {
	declared, code, err := readScript(original)
	if err != nil {
		return nil, err
	}
	sum := sha1.Sum(original)
	s := &script{original: string(original)}
	s.chunk, s.name, s.flags = scriptChunk, hex.EncodeToString(sum[:]), declared
	s.code = &program{source: source{scriptChunk, s.original[len(original)-len(code):]}}
	return s, nil
}

const recentBits = 8

// recentSlot hashes the first eight digits of a digest.
func recentSlot(digest []byte) uint64 {
	return binary.LittleEndian.Uint64(digest) * 0x9E3779B97F4A7C15 >> (64 - recentBits)
}

// A scriptTable finds a space's scripts by digest and by text. The second
// spares EVAL a SHA-1 on every call.
type scriptTable struct {
	mu       sync.RWMutex
	byDigest map[string]*script
	byText   map[string]*script
	clock    recency
	// recent spares EVALSHA the lock, which all cores would fight over. It is written under the lock.
	recent [1 << recentBits]atomic.Pointer[script]

	evaluated      map[string]*script // those that may be evicted
	evaluatedBytes int
	evicted        int
	keptBytes      int // of the others
}

func (t *scriptTable) withText(text []byte) *script {
	t.mu.RLock()
	s := t.byText[string(text)]
	t.mu.RUnlock()
	return t.use(s)
}

func (t *scriptTable) withDigest(digest []byte) *script {
	if len(digest) != 2*sha1.Size {
		return nil
	}
	slot := &t.recent[recentSlot(digest)]
	if s := slot.Load(); s != nil && s.name == string(digest) {
		return t.use(s)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if s := t.byDigest[string(digest)]; s != nil {
		slot.Store(s)
		return t.use(s)
	}
	return t.use(t.byDigest[string(bytes.ToLower(digest))])
}

func (t *scriptTable) use(s *script) *script {
	if s != nil {
		s.lastUse.catchUp(&t.clock)
	}
	return s
}

// add remembers a script, for good if keep is set.
func (t *scriptTable) add(s *script, keep bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if keep && (t.byText[s.original] == nil || t.evaluated[s.original] != nil) {
		kept := t.keptBytes + len(s.original) + callableBytes
		if kept > maxKeptBytes {
			return errTooMuchCode("loaded scripts", "SCRIPT FLUSH")
		}
		t.keptBytes = kept
	}
	if t.byText == nil {
		t.byText, t.byDigest, t.evaluated = map[string]*script{}, map[string]*script{}, map[string]*script{}
	}
	if known := t.byText[s.original]; known != nil {
		s = known
	} else {
		t.byText[s.original], t.byDigest[s.name], t.evaluated[s.original] = s, s, s
		t.evaluatedBytes += len(s.original)
		s.lastUse.tick(&t.clock)
	}
	if keep && t.evaluated[s.original] != nil {
		t.spare(s)
	}
	for len(t.evaluated) > maxEvaluated || t.evaluatedBytes > maxEvaluatedBytes {
		text, _ := leastRecent(t.evaluated, func(s *script) *recency { return &s.lastUse })
		oldest := t.evaluated[text]
		t.spare(oldest)
		delete(t.byText, text)
		delete(t.byDigest, oldest.name)
		t.recent[recentSlot([]byte(oldest.name))].Store(nil)
		t.evicted++
	}
	return nil
}

// spare takes a script out of those that may be evicted.
func (t *scriptTable) spare(s *script) {
	delete(t.evaluated, s.original)
	t.evaluatedBytes -= len(s.original)
}

func (t *scriptTable) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byText, t.byDigest, t.evaluated, t.evaluatedBytes, t.keptBytes = nil, nil, nil, 0, 0
	for i := range t.recent {
		t.recent[i].Store(nil)
	}
}

func (t *scriptTable) addFigures(f *Figures) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	f.Scripts += len(t.byText)
	f.EvictedScripts += t.evicted
	for text := range t.byText {
		f.SourceBytes += len(text)
	}
}
