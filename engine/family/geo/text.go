package geo

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

const errUnit engine.Error = "ERR unsupported unit provided. please use M, KM, FT, MI"

// readPoint reads a longitude and a latitude.
func readPoint(args [][]byte) (p point, err error) {
	if p.lon, err = arg.Float(args[0]); err != nil {
		return p, err
	}
	if p.lat, err = arg.Float(args[1]); err != nil {
		return p, err
	}
	if p != p.onMap() {
		return p, engine.Errorf("ERR invalid longitude,latitude pair %s,%s", sixDecimals(p.lon), sixDecimals(p.lat))
	}
	return p, nil
}

func sixDecimals(value float64) []byte {
	if math.IsInf(value, 0) {
		return number.AppendFloat(nil, value)
	}
	return strconv.AppendFloat(nil, value, 'f', 6, 64)
}

// readUnit returns the metres in a unit.
func readUnit(name []byte) (float64, error) {
	switch {
	case arg.Is(name, "m"):
		return 1, nil
	case arg.Is(name, "km"):
		return 1000, nil
	case arg.Is(name, "ft"):
		return 0.3048, nil
	case arg.Is(name, "mi"):
		return 1609.34, nil
	}
	return 0, errUnit
}

// maxNumberLength is room for a distance or a coordinate.
const maxNumberLength = 24

// appendFixed appends whole.fraction, where fraction is less than scale, a power of ten.
func appendFixed(dst []byte, whole, fraction, scale uint64) []byte {
	dst = strconv.AppendUint(dst, whole, 10)
	dot := len(dst)
	dst = strconv.AppendUint(dst, scale+fraction, 10) // The leading 1 keeps the zeros after it.
	dst[dot] = '.'
	return dst
}

// appendDistance appends a distance with four decimals.
func appendDistance(dst []byte, distance float64) []byte {
	const scale = 1e4
	scaled := uint64(math.RoundToEven(distance * scale))
	return appendFixed(dst, scaled/scale, scaled%scale, scale)
}

// appendCoordinate appends a coordinate from pointOf with 17 decimals, less the
// zeros at the end. Its fraction fits in 64 bits, which makes this exact and far
// quicker than strconv at such a precision.
func appendCoordinate(dst []byte, coordinate float64) []byte {
	const scale, half = 1e17, 1 << 63
	if coordinate < 0 {
		dst = append(dst, '-')
	}
	whole, fraction := math.Modf(math.Abs(coordinate))
	decimals, rest := bits.Mul64(uint64(fraction*(1<<64)), scale)
	if rest > half || rest == half && decimals%2 == 1 {
		decimals++
	}
	if decimals == 0 {
		return strconv.AppendUint(dst, uint64(whole), 10)
	}
	return bytes.TrimRight(appendFixed(dst, uint64(whole), decimals, scale), "0")
}

// replyPoint uses text, of maxNumberLength, as its buffer.
func replyPoint(out engine.Reply, text []byte, p point) {
	out.Array(2)
	engine.ReplyDigits(out, appendCoordinate(text[:0], p.lon))
	engine.ReplyDigits(out, appendCoordinate(text[:0], p.lat))
}
