package slab

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"
)

const (
	// PageSize is the unit in which heaps take memory. Each heap leaves one
	// page per size class partly empty, so small pages keep that slack small.
	PageSize = 8 << 10

	// chunkPages makes chunks of 32 MiB: few mappings, and room for huge pages.
	chunkPages = 4096

	// firstChunkPages is a first chunk of 4 MiB. It gets no huge pages, so a
	// nearly empty node stays small.
	firstChunkPages = 512

	// sparePages stay resident, so that a few coming and going cost no system calls.
	sparePages = 128

	// hugePages is how many of ours make one of the system's huge pages.
	hugePages = 256
	// maxRestingChunks bounds the pools in which a few megabytes are worth a split huge page.
	maxRestingChunks = 8
)

// The states of a page in its chunk.
const (
	cold  byte = iota // free, and not resident
	warm              // free, and still resident
	taken             // held by a heap
)

// A Pool hands pages to heaps, and gives those they return back to the system.
// It is safe for concurrent use, and its zero value is ready.
type Pool struct {
	mu     sync.Mutex
	chunks []*chunk
	warm   atomic.Int64 // pages; written under mu

	busy    bool   // a page was taken since the last Rest
	rested  bool   // and none since Rest gave back all it could
	split   []byte // the huge page that Rest broke up, until the pool has grown past it
	splitIn *chunk
}

type chunk struct {
	memory []byte
	states []byte
	counts [taken + 1]int
	huge   bool
}

// pageID is a chunk's index times chunkPages, plus the page's index in it.
type pageID uint32

// take prefers resident pages, then low addresses, so that free pages gather
// into runs that Trim can return.
func (p *Pool) take() (pageID, []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy, p.rested = true, false
	for {
		for _, state := range [...]byte{warm, cold} {
			for n, c := range p.chunks {
				if c.counts[state] > 0 {
					i := bytes.IndexByte(c.states, state)
					p.set(c, i, taken)
					return pageID(n*chunkPages + i), c.memory[i*PageSize : (i+1)*PageSize : (i+1)*PageSize]
				}
			}
		}
		p.grow()
	}
}

func (p *Pool) grow() {
	pages := chunkPages
	if len(p.chunks) == 0 {
		pages = firstChunkPages
	}
	c := &chunk{memory: reserve(pages * PageSize), states: make([]byte, pages)}
	c.counts[cold] = pages
	c.huge = pages == chunkPages
	preferHugePages(c.memory, c.huge)
	p.chunks = append(p.chunks, c)
}

func (p *Pool) put(id pageID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(p.chunks[id/chunkPages], int(id%chunkPages), warm)
}

func (p *Pool) putAll(pages []page) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var count int64
	for i := range pages {
		if id := pages[i].id; pages[i].size != 0 {
			p.chunks[id/chunkPages].set(int(id%chunkPages), warm)
			count++
		}
	}
	p.warm.Add(count)
}

func (p *Pool) set(c *chunk, page int, state byte) {
	if state == warm {
		p.warm.Add(1)
	}
	if c.states[page] == warm {
		p.warm.Add(-1)
	}
	c.set(page, state)
}

func (c *chunk) set(page int, state byte) {
	c.counts[c.states[page]]--
	c.counts[state]++
	c.states[page] = state
}

// Trim gives about limit free pages back to the system, and reports whether
// it stopped at the limit.
func (p *Pool) Trim(limit int) (more bool) {
	if limit = min(limit, int(p.warm.Load())-sparePages); limit <= 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.chunks {
		if c.counts[warm] == 0 {
			continue
		}
		// Or the kernel would fill the holes again to rebuild its huge pages.
		preferHugePages(c.memory, false)
		if c.huge, limit = false, p.trimChunk(c, limit); limit <= 0 {
			return true
		}
	}
	return false
}

// stride is how many of our pages make one of the system's, which are discarded whole.
func stride() int { return max(1, os.Getpagesize()/PageSize) }

// trimChunk returns what is left of the limit.
func (p *Pool) trimChunk(c *chunk, limit int) int {
	for start, stride := 0, stride(); start < len(c.states) && limit > 0; start += stride {
		end := start
		for end < len(c.states) && end-start < limit && discardable(c.states[end:end+stride]) {
			end += stride
		}
		if end == start {
			continue
		}
		discard(c.memory[start*PageSize : end*PageSize])
		for i := start; i < end; i++ {
			p.set(c, i, cold)
		}
		limit, start = limit-(end-start), end
	}
	return limit
}

// Rest is called now and then. If a small pool has handed out no page since the
// call before, it gives back its spare pages, and the unused end of its last huge one.
func (p *Pool) Rest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy || p.rested || len(p.chunks) == 0 || len(p.chunks) > maxRestingChunks {
		p.busy = false
		return
	}
	p.rested = true
	for _, c := range p.chunks {
		if !c.huge {
			p.trimChunk(c, sparePages)
		}
	}
	c := p.chunks[len(p.chunks)-1]
	used := len(bytes.TrimRight(c.states, string(cold)))
	if used = (used + stride() - 1) / stride() * stride(); used%hugePages == 0 {
		return
	}
	start := used / hugePages * hugePages
	last := c.memory[start*PageSize : (start+hugePages)*PageSize]
	if c.huge {
		if p.split != nil && p.splitIn.huge {
			preferHugePages(p.split, true)
		}
		p.split, p.splitIn = last, c
		preferHugePages(last, false)
	}
	discard(last[(used-start)*PageSize:])
}

// makeWay gives back free pages before size bytes are taken from Go's heap instead.
func (p *Pool) makeWay(size int) {
	if p.warm.Load() > 2*sparePages {
		p.Trim(min(sparePages/4+size/PageSize, 2*sparePages))
	}
}

func discardable(states []byte) bool {
	return bytes.IndexByte(states, taken) < 0 && bytes.IndexByte(states, warm) >= 0
}

// Resident returns the bytes in pages that are in use or not yet given back.
func (p *Pool) Resident() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	pages := 0
	for _, c := range p.chunks {
		pages += c.counts[warm] + c.counts[taken]
	}
	return pages * PageSize
}

// Taken returns the part of Resident that heaps hold.
func (p *Pool) Taken() int { return p.Resident() - int(p.warm.Load())*PageSize }

// Close releases all memory. No heap of the pool may be used afterwards.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.chunks {
		unreserve(c.memory)
	}
	p.chunks = nil
}
