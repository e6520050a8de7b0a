package slab

import "slices"

const (
	// grain is the smallest item, and the step between the smaller standard classes.
	grain = 8

	// MaxSmall is the largest item that shares a page. Four fit exactly.
	MaxSmall = PageSize / 4

	// MaxRounded is the largest item that Go's allocator rounds up by as much as an eighth.
	MaxRounded = 32 << 10

	// large is the class of an item with a page to itself.
	large = 0

	// maxClasses lets one word name a set of them. Those after the standard ones are tailored.
	maxClasses = 64

	// A size that leads the others of its class by half of maxLead gets a tailored class.
	maxLead = 64
)

// classSizes are those of the standard classes. They go up by the grain to 128,
// where most keys are, then by about an eighth. The later sizes are the largest
// that fit a whole number of times in a page.
var classSizes = [...]uint16{
	large: 0,
	8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128,
	144, 160, 176, 192, 208, 232, 256, 288, 320, 352, 384, 424, 480, 544,
	624, 680, 744, 816, 904, 1024, 1168, 1360, 1632, MaxSmall,
}

// classByGrains maps a size in grains to the smallest standard class that holds it.
var classByGrains = func() (classes [MaxSmall/grain + 1]uint8) {
	class := uint8(1)
	for grains := range classes {
		if grains*grain > int(classSizes[class]) {
			class++
		}
		classes[grains] = class
	}
	return classes
}()

func classOf(size int) uint8 { return classByGrains[(size+grain-1)/grain] }

// Fits reports whether an item of the given capacity is a good home for size
// bytes: large enough, and not wastefully so.
func Fits(size, capacity int) bool {
	if size > MaxSmall {
		return size <= capacity && size > capacity/2
	}
	return size <= capacity && capacity <= int(classSizes[classOf(size)])
}

// A class is a heap's pages of one item size.
type class struct {
	slots, live int32
	open        uint32 // the head of a list of pages with room
	size        uint16
}

// A poll finds the size that most of a standard class's items ask for, by
// Boyer and Moore's majority vote. Keys come in families of one size, which a
// class tailored to it holds with no padding. To have every size as a class
// would instead leave a page partly empty for each.
type poll struct {
	leader   uint16
	lead     uint8
	tailored uint8 // the class that takes the items that fit in it, or large for none
}

func (p *poll) vote(size uint16) {
	switch {
	case size == p.leader:
		p.lead = min(p.lead+1, maxLead)
	case p.lead == 0:
		p.leader = size
	default:
		p.lead--
	}
}

// classFor returns the class that takes an item of a standard class.
func (h *Heap) classFor(size uint16, standard uint8) uint8 {
	if tailored := h.polls[standard].tailored; size <= h.classes[tailored].size && tailored != large {
		return tailored
	}
	return standard
}

// tailor follows a standard class's poll, if that is clear. The class that it
// replaces takes no more items, and is free once those that it has are gone.
func (h *Heap) tailor(standard uint8) {
	p := &h.polls[standard]
	if p.lead < maxLead/2 {
		return
	}
	perPage := PageSize / max(p.leader, grain)
	if p.tailored = large; perPage == PageSize/classSizes[standard] {
		return
	}
	size, spare := PageSize/perPage, h.classes[len(classSizes):]
	i := slices.IndexFunc(spare, func(c class) bool { return c.size == size })
	if i < 0 {
		if i = slices.IndexFunc(spare, func(c class) bool { return c.slots == 0 }); i < 0 {
			return
		}
		if former := &h.polls[classOf(int(spare[i].size))]; int(former.tailored) == len(classSizes)+i {
			former.tailored = large
		}
		spare[i].size = size
	}
	p.tailored = uint8(len(classSizes) + i)
}
