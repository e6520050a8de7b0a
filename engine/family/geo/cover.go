package geo

import (
	"math"
	"slices"
)

// levelFor estimates the level whose cells are a little larger than a reach.
func levelFor(reach, lat float64) int {
	const halfEquator = 20037726.37
	if reach == 0 {
		return finest
	}
	level := -1
	for ; reach < halfEquator; reach *= 2 {
		level++
	}
	for _, narrower := range [...]float64{66, 80} { // Cells narrow towards the poles.
		if math.Abs(lat) > narrower {
			level--
		}
	}
	return min(max(level, 1), finest)
}

// neighbourhood is a cell and those around it, in the order of an unsorted result.
var neighbourhood = [...]struct{ east, north int }{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}

// A patch is a rectangle of the finest cells, given by two of its corners.
type patch struct{ southWest, northEast cell }

func (c cell) patch() patch {
	shift := finest - c.level
	return patch{cell{c.x << shift, c.y << shift, finest}, cell{(c.x+1)<<shift - 1, (c.y+1)<<shift - 1, finest}}
}

// patchAround returns a patch that is sure to hold a shape with these bounds.
func patchAround(b area) patch {
	// The bounds of a wide shape are only an estimate. Up to maxSpan degrees, they are right to well within margin.
	const maxSpan, margin = 20, 0.01
	width, height := b.east-b.west, b.north-b.south
	southWest := point{b.west - width*margin, b.south - height*margin}
	northEast := point{b.east + width*margin, b.north + height*margin}
	if width > 0 && width < maxSpan && height > 0 && height < maxSpan && southWest == southWest.onMap() && northEast == northEast.onMap() {
		return patch{cellAt(southWest, finest), cellAt(northEast, finest)}
	}
	return patch{northEast: cell{math.MaxUint32, math.MaxUint32, finest}}
}

func (p patch) intersect(q patch) (common patch, overlap bool) {
	sw := cell{max(p.southWest.x, q.southWest.x), max(p.southWest.y, q.southWest.y), finest}
	ne := cell{min(p.northEast.x, q.northEast.x), min(p.northEast.y, q.northEast.y), finest}
	return patch{sw, ne}, sw.x <= ne.x && sw.y <= ne.y
}

func (p *patch) holds(c cell) bool {
	return c.x >= p.southWest.x && c.x <= p.northEast.x && c.y >= p.southWest.y && c.y <= p.northEast.y
}

// scores returns a range, from low up to high, that holds the patch's scores among others.
func (p *patch) scores() (low, high float64) {
	return float64(p.southWest.hash()), float64(p.northEast.hash() + 1)
}

// appendCover appends the patches to search: the parts of up to nine cells that
// the shape may reach. The cells are those that Redis chooses, because the order
// of a result, and what COUNT ANY finds, depend on them.
func (s *shape) appendCover(patches []patch) []patch {
	bounds, reach := s.extent()
	center := s.center.onMap()
	home := cellAt(center, levelFor(reach, center.lat))
	southWest, northEast := home.moved(-1, -1).area(), home.moved(1, 1).area()
	if home.level > 1 && (southWest.west > bounds.west || southWest.south > bounds.south ||
		northEast.east < bounds.east || northEast.north < bounds.north) {
		home = cellAt(center, home.level-1)
	}
	own, around := home.area(), patchAround(bounds)
	for _, step := range neighbourhood {
		needless := step.east < 0 && own.west < bounds.west || step.east > 0 && own.east > bounds.east ||
			step.north < 0 && own.south < bounds.south || step.north > 0 && own.north > bounds.north
		if needless && home.level > 1 {
			continue
		}
		if p, overlap := home.moved(step.east, step.north).patch().intersect(around); overlap && !slices.Contains(patches, p) {
			patches = append(patches, p)
		}
	}
	return patches
}
