//go:build linux

package main

import (
	"fmt"
	"strings"
)

// A group is data, and the rows that run on it.
type group struct {
	scripts []string
	fills   []fill
	rows    []row
}

// A fill runs a command count times, with its placeholders counting up from zero.
type fill struct {
	count   int
	command string
}

// A row is one load. In its command, __rand_int__ is a number below keys, and __data__ is 32 bytes.
type row struct {
	name     string
	pipeline int
	keys     int
	command  string
	target   float64
}

const million = 1_000_000

func allGroups(scriptDirectory string) ([]group, error) {
	scripts, err := scriptGroups(scriptDirectory)
	groups := append(stringGroups(), scripts...)
	for _, f := range families {
		groups = append(groups, f.group(10), f.group(million))
	}
	return groups, err
}

func stringGroups() []group {
	const incr = "incr count:__rand_int__"
	const get, set = "get key:__rand_int__", "set key:__rand_int__ __data__"
	return []group{{
		fills: []fill{{million, set}},
		rows: []row{
			{"GET, a million keys", 64, million, get, 1.8},
			{"SET, a million keys", 64, million, set, 2},
			{"GET, a million keys", 16, million, get, 1.15},
			{"GET, a million keys", 1, million, get, 1},
			{"SET, a million keys", 1, million, set, 1},
		},
	}, {
		fills: []fill{{million, incr}},
		rows:  []row{{"INCR, a million keys", 64, million, incr, 2}},
	}, {
		rows: []row{{"SET, new keys", 64, 2000 * million, set, 2}},
	}}
}

// A family is measured on one collection, by its main write, point read and
// range read. SIZE stands for the collection's size, and MIDDLE for half of it.
// A range read asks for 100 elements, as valkey-benchmark's own does.
type family struct {
	fill     string
	commands []string
}

var families = []family{
	{"hset c field:__rand_int__ __data__", []string{
		"hset c field:__rand_int__ __data__", "hget c field:__rand_int__", "hscan c 0 count 10"}},
	{"rpush c __data__", []string{
		"lpush c __data__ ; rpop c", "lindex c MIDDLE", "lrange c 0 99"}},
	{"sadd c member:__rand_int__", []string{
		"sadd c member:__rand_int__", "sismember c member:__rand_int__", "sscan c 0 count 10"}},
	{"zadd c __rand_1st__ member:__rand_2nd__", []string{
		"zadd c __rand_int__ member:__rand_int__", "zscore c member:__rand_int__", "zrangebyscore c __rand_int__ +inf limit 0 100"}},
	{"xadd c 1-__rand_int__ field __data__", []string{
		"xadd c maxlen SIZE * field __data__", "xrevrange c + - count 1", "xrange c - + count 100"}},
	{"setbit c SIZE 1", []string{
		"setbit c MIDDLE 1", "getbit c MIDDLE", "bitcount c 0 1023"}},
	{"pfadd c __rand_int__", []string{
		"pfadd c __rand_int__", "pfcount c"}},
	// The exponent spreads a million places over one degree of latitude, 11 cm apart.
	{"geoadd c 13 __rand_1st__e-6 place:__rand_2nd__", []string{
		"geoadd c 13 __rand_int__e-6 place:__rand_int__", "geopos c place:__rand_int__", "geosearch c fromlonlat 13 __rand_int__e-6 byradius 1 m asc count 10"}},
}

func (f family) group(size int) group {
	sized := strings.NewReplacer("SIZE", fmt.Sprint(size), "MIDDLE", fmt.Sprint(size/2))
	g := group{fills: []fill{{size, sized.Replace(f.fill)}}}
	for _, command := range f.commands {
		var names []string
		for part := range strings.SplitSeq(command, ";") {
			names = append(names, commandName(part))
		}
		name := fmt.Sprintf("%s, %d elements", strings.Join(names, " and "), size)
		r := row{name, 64, size, sized.Replace(command), 1.5}
		switch names[0] {
		case "HSET", "LPUSH", "SADD", "ZADD", "XADD":
			r.target = 2
		case "LRANGE", "ZRANGEBYSCORE", "XRANGE":
			r.pipeline, r.target = 16, 2
		}
		g.rows = append(g.rows, r)
	}
	return g
}
