package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestCoordinatesHaveSeventeenExactDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		p := pointOf(float64(random.Uint64N(1 << 53)))
		for _, coordinate := range []float64{p.lon, p.lat} {
			want := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(coordinate, 'f', 17, 64), "0"), ".")
			if got := string(appendCoordinate(nil, coordinate)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestTheCoverHoldsEveryPointOfAShape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(p point, degrees float64) point {
		lon := p.lon + degrees*(2*random.Float64()-1)
		if lon > maxLon || lon < -maxLon {
			lon -= 2 * maxLon * float64(int(lon/maxLon))
		}
		return point{lon, min(max(p.lat+degrees*(2*random.Float64()-1), -85), 85)}
	}
	inside := 0
	for range 20_000 {
		center := point{360*random.Float64() - 180, 160*random.Float64() - 80}
		size := float64(int(1)<<random.IntN(22)) * (1 + random.Float64())
		s := shape{form: circle + form(random.IntN(3)), center: originAt(center), halfWidth: size, halfHeight: size}
		span := 2 * degrees(size/earthRadius)
		switch s.form {
		case box:
			s.halfHeight *= random.Float64()
		case polygon:
			if math.Abs(center.lon)+span > maxLon {
				continue // A polygon lies on the flat map, and cannot cross the date line.
			}
			s.vertices = []point{near(center, span), near(center, span), near(center, span), near(center, span)}
			s.center = originAt(centroid(s.vertices))
		}
		patches := s.appendCover(nil)
		for range 20 {
			score := scoreOf(near(center, span))
			p := pointOf(score)
			if _, ok := s.locate(p); !ok {
				continue
			}
			finds := func(part patch) bool {
				low, high := part.scores()
				return low <= score && score < high && part.holds(cellOf(score))
			}
			if inside++; !slices.ContainsFunc(patches, finds) {
				t.Fatalf("%v is inside %+v, but in none of %v", p, s, patches)
			}
		}
	}
	if inside < 10_000 {
		t.Fatalf("only %d points were inside", inside)
	}
}

func TestSeriesAgreeWithPackageMath(t *testing.T) {
	for x := 1e-12; x < 2*smallAngle; x *= 1.01 {
		if worst := max(math.Abs(sin(-x)-math.Sin(-x)), math.Abs(asin(x)-math.Asin(x))); worst > x*5e-16 {
			t.Fatalf("at %v they differ by %v", x, worst)
		}
	}
}
