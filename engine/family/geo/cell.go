package geo

import "math"

// A point is a position in degrees.
type point struct{ lon, lat float64 }

const (
	maxLon = 180
	// maxLat is where the Web Mercator projection ends.
	maxLat = 85.05112878

	// finest is the level whose 52-bit hash a score holds exactly. Its cells are about 60 cm wide.
	finest = 26
)

// A cell is one of the 4^level parts of the map. Its hash has the bits of x
// and y in turn, so the places in a cell have one range of scores.
type cell struct {
	x, y  uint32
	level int
}

// index returns which of the 2^level parts of -limit to limit holds a coordinate.
func index(degrees, limit float64, level int) uint32 {
	return uint32((degrees + limit) / (2 * limit) * float64(int(1)<<level))
}

// edge returns where a part starts. The conversion forbids a fused
// multiply-add, which would round differently on some processors.
func edge(index uint32, limit float64, level int) float64 {
	return float64(float64(uint64(index)<<(finest-level))*(2*limit/(1<<finest))) - limit
}

func cellAt(p point, level int) cell {
	return cell{index(p.lon, maxLon, level), index(p.lat, maxLat, level), level}
}

// An area lies between two meridians and two parallels.
type area struct{ west, south, east, north float64 }

func (c cell) area() area {
	return area{
		west: edge(c.x, maxLon, c.level), east: edge(c.x+1, maxLon, c.level),
		south: edge(c.y, maxLat, c.level), north: edge(c.y+1, maxLat, c.level),
	}
}

// moved returns a neighbour. The map wraps around both ways.
func (c cell) moved(east, north int) cell {
	mask := uint32(1)<<c.level - 1
	if east != 0 {
		c.x = (c.x + uint32(east)) & mask
	}
	if north != 0 {
		c.y = (c.y + uint32(north)) & mask
	}
	return c
}

func (c cell) hash() uint64 { return spread(c.x)<<1 | spread(c.y) }

// spread moves bit i to bit 2i.
func spread(half uint32) uint64 {
	v := uint64(half)
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f0f0f0f0f
	v = (v | v<<2) & 0x3333333333333333
	return (v | v<<1) & 0x5555555555555555
}

// gather moves bit 2i to bit i.
func gather(v uint64) uint32 {
	v &= 0x5555555555555555
	v = (v | v>>1) & 0x3333333333333333
	v = (v | v>>2) & 0x0f0f0f0f0f0f0f0f
	v = (v | v>>4) & 0x00ff00ff00ff00ff
	v = (v | v>>8) & 0x0000ffff0000ffff
	return uint32(v | v>>16)
}

func scoreOf(p point) float64 { return float64(cellAt(p, finest).hash()) }

// cellOf returns a score's cell. ZADD can store any score, and each gives some point on the map.
func cellOf(score float64) cell {
	var hash uint64
	if math.Abs(score) < 1<<63 {
		hash = uint64(int64(score))
	}
	return cell{gather(hash >> 1), gather(hash), finest}
}

// point returns the middle of one of the finest cells.
func (c cell) point() point { return point{middle(c.x, maxLon), middle(c.y, maxLat)} }

func pointOf(score float64) point { return cellOf(score).point() }

func middle(index uint32, limit float64) float64 {
	return clamp((edge(index, limit, finest)+edge(index+1, limit, finest))/2, limit)
}

func clamp(degrees, limit float64) float64 {
	if math.Abs(degrees) > limit {
		return math.Copysign(limit, degrees)
	}
	return degrees
}

func (p point) onMap() point { return point{clamp(p.lon, maxLon), clamp(p.lat, maxLat)} }

const standardHashLength = 11

// appendStandardHash appends the usual geohash, whose latitudes run to the
// poles. There are too few bits for the last character, which is always 0.
func appendStandardHash(dst []byte, p point) []byte {
	const alphabet, bitsEach = "0123456789bcdefghjkmnpqrstuvwxyz", 5
	hash := cell{index(p.lon, maxLon, finest), index(p.lat, 90, finest), finest}.hash()
	for shift := 2*finest - bitsEach; shift >= 0; shift -= bitsEach {
		dst = append(dst, alphabet[hash>>shift%uint64(len(alphabet))])
	}
	return append(dst, alphabet[0])
}
