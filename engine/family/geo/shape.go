package geo

import (
	"math"
	"slices"
)

// A shape is the region that a search covers. Its lengths are in metres.
type shape struct {
	form   form
	center origin
	// A circle's radius is both of these.
	halfWidth, halfHeight float64
	vertices              []point
}

type form uint8

const (
	circle form = iota + 1
	box
	polygon
)

// locate reports whether a point is inside, and if so how far from the centre.
func (s *shape) locate(p point) (distance float64, inside bool) {
	switch s.form {
	case circle:
		const slack = 1.000001 // Rounding must not let this shortcut decide a close case.
		if s.center.northSouth(p.lat) > s.halfHeight*slack {
			return 0, false
		}
		distance = s.center.distance(p)
		return distance, distance <= s.halfHeight
	case box:
		inside = s.center.northSouth(p.lat) <= s.halfHeight && originAt(p).distance(point{s.center.lon, p.lat}) <= s.halfWidth
	case polygon:
		inside = encloses(s.vertices, p)
	}
	if !inside {
		return 0, false
	}
	return s.center.distance(p), true
}

// encloses reports whether a ray from a point, going east on the flat map, crosses an odd number of edges.
func encloses(vertices []point, p point) (inside bool) {
	b := vertices[len(vertices)-1]
	for _, a := range vertices {
		if (a.lat > p.lat) != (b.lat > p.lat) && p.lon < (b.lon-a.lon)*(p.lat-a.lat)/(b.lat-a.lat)+a.lon {
			inside = !inside
		}
		b = a
	}
	return inside
}

// extent returns an area around the shape, and how far the shape may reach from its centre.
func (s *shape) extent() (bounds area, reach float64) {
	if s.form == polygon {
		return s.polygonExtent()
	}
	if reach = s.halfHeight; s.form == box {
		reach = math.Hypot(s.halfWidth, s.halfHeight)
	}
	// A length spans the most degrees of longitude on the side nearer to the pole.
	c, height := s.center, degrees(s.halfHeight/earthRadius)
	width := degrees(s.halfWidth / earthRadius / math.Cos(radians(math.Abs(c.lat)+height)))
	return area{west: c.lon - width, east: c.lon + width, south: c.lat - height, north: c.lat + height}, reach
}

func (s *shape) polygonExtent() (b area, reach float64) {
	b = area{west: maxLon, east: -maxLon, south: maxLat, north: -maxLat}
	for _, v := range s.vertices {
		b = area{west: min(b.west, v.lon), east: max(b.east, v.lon), south: min(b.south, v.lat), north: max(b.north, v.lat)}
	}
	for _, corner := range [...]point{{b.west, b.north}, {b.east, b.north}, {b.west, b.south}, {b.east, b.south}} {
		reach = max(reach, s.center.distance(corner))
	}
	return b, reach
}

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

// appendCover appends the cells to search. They are chosen as Redis chooses
// them, because the order of a result, and what COUNT ANY finds, depend on it.
func (s *shape) appendCover(cells []cell) []cell {
	bounds, reach := s.extent()
	center := s.center.onMap()
	home := cellAt(center, levelFor(reach, center.lat))
	southWest, northEast := home.moved(-1, -1).area(), home.moved(1, 1).area()
	if home.level > 1 && (southWest.west > bounds.west || southWest.south > bounds.south ||
		northEast.east < bounds.east || northEast.north < bounds.north) {
		home = cellAt(center, home.level-1)
	}
	own := home.area()
	for _, step := range neighbourhood {
		needless := step.east < 0 && own.west < bounds.west || step.east > 0 && own.east > bounds.east ||
			step.north < 0 && own.south < bounds.south || step.north > 0 && own.north > bounds.north
		if needless && home.level > 1 {
			continue
		}
		if c := home.moved(step.east, step.north); !slices.Contains(cells, c) {
			cells = append(cells, c)
		}
	}
	return cells
}
