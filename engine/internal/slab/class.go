package slab

const (
	// grain is the alignment of items, and the unit of a Ref's offset.
	grain = 8

	// MaxSmall is the largest item that shares a page. Four fit exactly.
	MaxSmall = PageSize / 4

	// MaxRounded is the largest item that Go's allocator rounds up by as much as an eighth.
	MaxRounded = 32 << 10

	// large is the class of an item with a page to itself.
	large = 0
)

// classSizes go up by the grain to 128, where most keys are, then by about an
// eighth. The later sizes are the largest that fit a whole number of times in
// a page.
var classSizes = [...]uint16{
	large: 0,
	8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128,
	144, 160, 176, 192, 208, 232, 256, 288, 320, 352, 384, 424, 480, 544,
	624, 680, 744, 816, 904, 1024, 1168, 1360, 1632, MaxSmall,
}

// classByGrains maps a size in grains to the smallest class that holds it.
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
	return int(classSizes[classOf(size)]) == capacity
}
