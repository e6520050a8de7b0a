package geo

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/zset"
)

const (
	errRadius         engine.Error = "ERR need numeric radius"
	errWidth          engine.Error = "ERR need numeric width"
	errHeight         engine.Error = "ERR need numeric height"
	errNegativeRadius engine.Error = "ERR radius cannot be negative"
	errNegativeBox    engine.Error = "ERR height or width cannot be negative"
	errVertexCount    engine.Error = "ERR invalid number of vertices"
	errFewVertices    engine.Error = "ERR GEOSEARCH BYPOLYGON must have at least 3 vertices"
	errCount          engine.Error = "ERR COUNT must be > 0"
	errAnyAlone       engine.Error = "ERR the ANY argument requires COUNT argument"
)

// A query is a search, as any of the commands asks for it.
type query struct {
	places zset.Set
	shape  shape
	from   centerKind
	unit   float64 // in metres

	order order
	count int64 // zero for all
	any   bool  // stop at the first count found

	withDist, withHash, withCoord bool

	stores, storesDist bool
	destination        []byte

	edgeTests int64 // so far, in a polygon
}

type centerKind uint8

const (
	fromMember centerKind = iota + 1
	fromPoint
)

// An order is the sign by which distances are multiplied to sort them.
type order int8

const (
	unsorted      order = 0
	nearestFirst  order = 1
	farthestFirst order = -1
)

// A syntax says which options a command takes, beyond those that all do.
type syntax uint8

const (
	takesShape     syntax = 1 << iota // FROM... and BY...
	takesStoreKey                     // STORE key and STOREDIST key
	takesStoreDist                    // STOREDIST alone
)

func (q *query) readOptions(args [][]byte, takes syntax) (err error) {
	for len(args) > 0 && err == nil {
		var used int
		if used, err = q.readOption(args[0], args[1:], takes); err == nil {
			args = args[1+used:]
		}
	}
	return err
}

// readOption returns how many of the arguments after its name the option uses.
func (q *query) readOption(name []byte, rest [][]byte, takes syntax) (used int, err error) {
	switch {
	case arg.Is(name, "withdist"):
		q.withDist = true
	case arg.Is(name, "withhash"):
		q.withHash = true
	case arg.Is(name, "withcoord"):
		q.withCoord = true
	case arg.Is(name, "any"):
		q.any = true
	case arg.Is(name, "asc"):
		q.order = nearestFirst
	case arg.Is(name, "desc"):
		q.order = farthestFirst
	case arg.Is(name, "count") && len(rest) > 0:
		if q.count, err = arg.Int(rest[0]); err == nil && q.count <= 0 {
			err = errCount
		}
		return 1, err
	case takes&takesStoreKey != 0 && namesStoreKey(name) && len(rest) > 0:
		q.stores, q.storesDist, q.destination = true, arg.Is(name, "storedist"), rest[0]
		return 1, nil
	case takes&takesStoreDist != 0 && arg.Is(name, "storedist"):
		q.storesDist = true
	case takes&takesShape != 0:
		return q.readShapeOption(name, rest)
	default:
		return 0, engine.ErrSyntax
	}
	return 0, nil
}

func namesStoreKey(option []byte) bool { return arg.Is(option, "store") || arg.Is(option, "storedist") }

// readShapeOption lets an option be repeated, but not be mixed with its rivals.
func (q *query) readShapeOption(name []byte, rest [][]byte) (used int, err error) {
	mayCenter := func(from centerKind) bool { return (q.from == 0 || q.from == from) && q.shape.form != polygon }
	mayBe := func(f form) bool { return q.shape.form == 0 || q.shape.form == f }
	switch {
	case arg.Is(name, "frommember") && len(rest) >= 1 && mayCenter(fromMember):
		return 1, q.readMember(rest[0])
	case arg.Is(name, "fromlonlat") && len(rest) >= 2 && mayCenter(fromPoint):
		return 2, q.readCenter(rest)
	case arg.Is(name, "byradius") && len(rest) >= 2 && mayBe(circle):
		return 2, q.readCircle(rest)
	case arg.Is(name, "bybox") && len(rest) >= 3 && mayBe(box):
		return 3, q.readBox(rest)
	case arg.Is(name, "bypolygon") && len(rest) >= 2 && mayBe(polygon) && q.from == 0:
		err = q.readPolygon(rest)
		return 1 + 2*len(q.shape.vertices), err
	}
	return 0, engine.ErrSyntax
}

// readMember does not mind that a missing key has no such member.
func (q *query) readMember(member []byte) error {
	p, found := locate(&q.places, member)
	if !found && q.places.Len() > 0 {
		return engine.Errorf("ERR member %.128s does not exist", member)
	}
	q.from, q.shape.center = fromMember, originAt(p)
	return nil
}

func (q *query) readCenter(args [][]byte) error {
	p, err := readPoint(args)
	q.from, q.shape.center = fromPoint, originAt(p)
	return err
}

func (q *query) readCircle(args [][]byte) error {
	radius, err := arg.FloatOr(args[0], errRadius)
	switch {
	case err != nil:
		return err
	case radius < 0:
		return errNegativeRadius
	}
	q.unit, err = readUnit(args[1])
	q.shape.form, q.shape.halfWidth, q.shape.halfHeight = circle, radius*q.unit, radius*q.unit
	return err
}

func (q *query) readBox(args [][]byte) error {
	width, err := arg.FloatOr(args[0], errWidth)
	if err != nil {
		return err
	}
	height, err := arg.FloatOr(args[1], errHeight)
	switch {
	case err != nil:
		return err
	case width < 0 || height < 0:
		return errNegativeBox
	}
	q.unit, err = readUnit(args[2])
	q.shape.form, q.shape.halfWidth, q.shape.halfHeight = box, width*q.unit/2, height*q.unit/2
	return err
}

func (q *query) readPolygon(args [][]byte) error {
	count, err := arg.IntInOr(args[0], math.MinInt32, math.MaxInt32, errVertexCount)
	switch {
	case err != nil:
		return err
	case count < 3 || count > int64(len(args)-1)/2:
		return errFewVertices
	}
	vertices := make([]point, count)
	for i := range vertices {
		if vertices[i], err = readPoint(args[1+2*i:]); err != nil {
			return err
		}
	}
	q.unit, q.shape = 1, shape{form: polygon, center: originAt(centroid(vertices)), vertices: vertices}
	return nil
}

// check refuses options that do not go together. name is the command's, as it was sent.
func (q *query) check(name []byte, takes syntax) error {
	switch {
	case q.stores && q.extras() > 0:
		culprit := "STORE option in GEORADIUS"
		if takes&takesShape != 0 {
			culprit = "GEOSEARCHSTORE"
		}
		return engine.Errorf("ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options", culprit)
	case q.from == 0 && q.shape.form != polygon:
		return engine.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case takes&takesShape != 0 && q.shape.form == 0:
		return engine.Errorf("ERR exactly one of BYRADIUS, BYBOX and BYPOLYGON can be specified for %s", name)
	case q.any && q.count == 0:
		return errAnyAlone
	}
	return nil
}

// extras returns how many values the reply gives for each place, beside its name.
func (q *query) extras() (count int) {
	for _, with := range [...]bool{q.withDist, q.withHash, q.withCoord} {
		if with {
			count++
		}
	}
	return count
}
