package geo

import "math"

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
