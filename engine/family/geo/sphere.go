package geo

import "math"

// earthRadius, in metres, is that of the sphere that Redis measures on.
const earthRadius = 6372797.560856

const radiansPerDegree = math.Pi / 180

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }
func degrees(radians float64) float64 { return radians / radiansPerDegree }

// Below smallAngle, which spans 127 km as half an arc, a few terms of a series
// are exact to the last bit, and several times quicker than package math.
const smallAngle = 0.01

func sin(x float64) float64 {
	if math.Abs(x) >= smallAngle {
		return math.Sin(x)
	}
	xx := x * x
	return x + x*xx*(-1.0/6+xx*(1.0/120-xx*(1.0/5040)))
}

func asin(x float64) float64 {
	if math.Abs(x) >= smallAngle {
		return math.Asin(x)
	}
	xx := x * x
	return x + x*xx*(1.0/6+xx*(3.0/40+xx*(5.0/112+xx*(35.0/1152))))
}

// An origin is a point that distances are measured from.
type origin struct {
	point
	cosLat float64
}

func originAt(p point) origin { return origin{p, math.Cos(radians(p.lat))} }

// northSouth returns the metres to a latitude, along a meridian.
func (o origin) northSouth(lat float64) float64 {
	return earthRadius * math.Abs(radians(lat)-radians(o.lat))
}

// distance returns the metres to a point, by the haversine formula.
func (o origin) distance(p point) float64 {
	across := sin((radians(p.lon) - radians(o.lon)) / 2)
	if across == 0 {
		return o.northSouth(p.lat)
	}
	along := sin((radians(p.lat) - radians(o.lat)) / 2)
	haversine := float64(along*along) + float64(o.cosLat*math.Cos(radians(p.lat))*across*across)
	return 2 * earthRadius * asin(math.Sqrt(min(haversine, 1)))
}

// centroid returns the point above the mean, in space, of some points.
func centroid(points []point) point {
	var x, y, z float64
	for _, p := range points {
		sinLat, cosLat := math.Sincos(radians(p.lat))
		sinLon, cosLon := math.Sincos(radians(p.lon))
		x, y, z = x+cosLat*cosLon, y+cosLat*sinLon, z+sinLat
	}
	return point{degrees(math.Atan2(y, x)), degrees(math.Atan2(z, math.Hypot(x, y)))}
}
