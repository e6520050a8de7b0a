package geo_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

func TestHotCommandsDoNotAllocate(t *testing.T) {
	h := enginetest.New(t)
	var out resp.Writer
	for _, line := range []string{
		"geoadd g 13.361389 38.115556 a 15.087269 37.502669 b", "geopos g a", "geodist g a b", "geohash g a",
		"geosearch g frommember a byradius 500 km asc count 10 withdist withcoord",
	} {
		call := h.Call(line)
		if allocations := testing.AllocsPerRun(50, func() {
			out.Buffer = out.Buffer[:0]
			h.Client.Run(call, &out)
		}); allocations > 0 {
			t.Errorf("%s allocates %v times", line, allocations)
		}
	}
}

func BenchmarkCommands(b *testing.B) {
	for _, size := range []int{10, 1_000_000} {
		// The places lie along a meridian, 11 cm apart.
		h := enginetest.New(b)
		latitude := func(i int) []byte { return fmt.Appendf(nil, "%de-6", i) }
		member := func(i int) []byte { return fmt.Appendf(nil, "place:%07d", i) }
		add := h.Call("geoadd g 13 0 m")
		for i := range size {
			add.Args[3], add.Args[4] = latitude(i), member(i)
			h.Client.Run(add, engine.Discard)
		}
		for _, line := range []string{"geopos g MEMBER", "geosearch g fromlonlat 13 LATITUDE byradius 1 m asc count 10", "geoadd g 13 LATITUDE MEMBER"} {
			calls := make([]*engine.Call, min(100*size, 50_000))
			for i := range calls {
				random := strings.NewReplacer("MEMBER", string(member(rand.IntN(size))), "LATITUDE", string(latitude(rand.IntN(size))))
				calls[i] = h.Call(random.Replace(line))
			}
			b.Run(fmt.Sprintf("%s/%d", calls[0].Spec.Name, size), func(b *testing.B) {
				var out resp.Writer
				for i := 0; b.Loop(); i++ {
					out.Buffer = out.Buffer[:0]
					h.Client.Run(calls[i%len(calls)], &out)
				}
			})
		}
	}
}
