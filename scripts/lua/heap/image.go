package heap

import (
	"math/rand/v2"
	"slices"
)

const (
	// StackSize is the size of the Lua stack.
	StackSize = 2 << 20
	// firstInternSlots is the intern table's size before any library is added.
	firstInternSlots = 512
	// minInternRoom is how many new keys a run can make before it pays for a larger intern table.
	minInternRoom = 32
)

// An Image is a run of ready-made objects at fixed addresses, which lets generated
// code refer to them as constants. It is immutable.
type Image struct {
	seed   uint64
	start  uint32
	bytes  []byte
	intern [3]uint32 // The intern table's registers.
}

// End returns the first address after the image.
func (im *Image) End() uint32 { return im.start + uint32(len(im.bytes)) }

// Seed returns the secret that the image's hash tables were built with.
func (im *Image) Seed() uint64 { return im.seed }

// MinMemory returns the size of memory that a run needs to start.
func (im *Image) MinMemory() int { return int(im.End()) + StackSize + windowSize + Slack }

// plainMemory backs a heap that no WebAssembly code shares.
type plainMemory struct{ bytes []byte }

func (m *plainMemory) Grow(size int) []byte {
	m.bytes = append(m.bytes, make([]byte, size-len(m.bytes))...)
	return m.bytes
}

func (*plainMemory) Charge(int) {}

// A Builder is a heap whose objects become an Image.
type Builder struct {
	Heap
}

// NewBuilder starts an image of libraries, or, given one, an image of constants that follows it.
func NewBuilder(libraries *Image) *Builder {
	b := &Builder{}
	b.host, b.limit = &plainMemory{}, MaxLimit
	b.seed, b.start = rand.Uint64()|1, PostponedStart+PostponedSize
	if libraries != nil {
		b.seed, b.start = libraries.seed, libraries.End()
	}
	b.frontier = b.start
	b.setMemory(b.host.Grow(int(b.start) + windowSize + Slack))
	b.setWindow(b.take(windowSize, windowSize))
	if libraries == nil {
		b.newInternTable(firstInternSlots)
		return b
	}
	b.load(libraries)
	b.rebuildInternTable(1) // Each script gets a table of its own, which its runs may add to.
	return b
}

// Image returns the objects made so far.
func (b *Builder) Image() *Image {
	if b.register(RegInternRoom) < minInternRoom {
		b.rebuildInternTable(2)
	}
	return b.imageOf(b.start, b.end())
}

// end returns the address after the last object.
func (h *Heap) end() uint32 {
	if h.register(RegWindowEnd) == h.frontier {
		return h.register(RegFree)
	}
	return h.frontier
}

func (h *Heap) imageOf(start, end uint32) *Image {
	return &Image{
		seed: h.seed, start: start, bytes: slices.Clone(h.mem[start:end]),
		intern: [...]uint32{h.register(RegIntern), h.register(RegInternMask), h.register(RegInternRoom)},
	}
}

// Init attaches h to a memory of at least libraries.MinMemory bytes.
func (h *Heap) Init(host Host, mem []byte, libraries *Image) {
	*h = Heap{host: host, seed: libraries.seed, libraryEnd: libraries.End()}
	h.setMemory(mem)
	h.load(libraries)
}

// Reset forgets every object and starts a run with the given constants and memory limit.
// The Lua stack begins at constants.End.
func (h *Heap) Reset(constants *Image, limit int) {
	// A run changes its image only by interning, so most runs find it as they need it.
	if h.image != constants || h.register(RegInternRoom) != constants.intern[2] || h.register(RegIntern) != constants.intern[0] {
		if size := constants.MinMemory(); size > len(h.mem) {
			h.setMemory(h.host.Grow(size))
		}
		h.load(constants)
	}
	h.setRegister(RegPostponed, 0)
	h.start = constants.End() + StackSize
	h.frontier = h.start + windowSize
	h.setWindow(span{h.start, h.frontier})
	h.small, h.large = h.small[:0], h.large[:0]
	h.limit = min(limit, MaxLimit)
	h.used, h.external, h.threshold = windowSize, 0, min(firstCollection, h.limit)
}

func (h *Heap) load(im *Image) {
	copy(h.mem[im.start:], im.bytes)
	h.setRegister(RegIntern, im.intern[0])
	h.setRegister(RegInternMask, im.intern[1])
	h.setRegister(RegInternRoom, im.intern[2])
	h.image = im
}
