// Package geo is the commands on places. A place is a member of a sorted set,
// whose score is the geohash of its position.
package geo

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/zset"
)

// Family returns the geo commands.
func Family() engine.Family {
	return engine.Family{Name: "geo", Commands: slices.Concat(placeCommands, searchCommands)}
}

const grows = engine.Write | engine.DenyOOM

var placeCommands = []engine.Spec{
	{Name: "geoadd", Usage: "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]", Arity: -5, Flags: grows, Keys: engine.OneKey, Member: 4, Run: geoadd},
	{Name: "geopos", Usage: "key [member ...]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Member: 2, Run: geopos},
	{Name: "geohash", Usage: "key [member ...]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Member: 2, Run: geohash},
	{Name: "geodist", Usage: "key member member [M|KM|FT|MI]", Arity: -4, Flags: engine.ReadOnly, Keys: engine.OneKey, Member: 2, Run: geodist},
}

func geoadd(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var options zset.AddOptions
	triples := args[2:]
	for len(triples) > 0 {
		option := zset.AddOption(triples[0]) & (zset.NX | zset.XX | zset.CH)
		if option == 0 {
			break
		}
		options, triples = options|option, triples[1:]
	}
	if len(triples) == 0 || len(triples)%3 != 0 || options&zset.NX != 0 && options&zset.XX != 0 {
		return engine.ErrSyntax
	}
	entries := new(zset.FewEntries)[:0]
	for i := 0; i < len(triples); i += 3 {
		p, err := readPoint(triples[i:])
		if err != nil {
			return err
		}
		entries = append(entries, zset.Entry{Member: triples[i+2], Score: scoreOf(p)})
	}
	count, err := zset.Add(tx, args[1], options, entries)
	if err == nil {
		out.Int(count)
	}
	return err
}

func locate(places *zset.Set, member []byte) (p point, found bool) {
	score, found := places.Score(member)
	return pointOf(score), found
}

func geopos(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	places, err := zset.Open(tx, args[1])
	if err != nil {
		return err
	}
	text := tx.Scratch(maxNumberLength)
	out.Array(len(args) - 2)
	for _, member := range args[2:] {
		if p, found := locate(&places, member); found {
			replyPoint(out, text, p)
		} else {
			out.NullArray()
		}
	}
	return nil
}

func geohash(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	places, err := zset.Open(tx, args[1])
	if err != nil {
		return err
	}
	text := tx.Scratch(standardHashLength)
	out.Array(len(args) - 2)
	for _, member := range args[2:] {
		if p, found := locate(&places, member); found {
			out.Bulk(appendStandardHash(text[:0], p))
		} else {
			out.Null()
		}
	}
	return nil
}

func geodist(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	unit := 1.0
	if len(args) > 5 {
		return engine.ErrSyntax
	}
	if len(args) == 5 {
		if unit, err = readUnit(args[4]); err != nil {
			return err
		}
	}
	places, err := zset.Open(tx, args[1])
	if err != nil {
		return err
	}
	from, foundFrom := locate(&places, args[2])
	if to, foundTo := locate(&places, args[3]); foundFrom && foundTo {
		out.Bulk(appendDistance(tx.Scratch(maxNumberLength)[:0], originAt(from).distance(to)/unit))
	} else {
		out.Null()
	}
	return nil
}
