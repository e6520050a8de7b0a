package arg

import (
	"math"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/glob"
)

const errCursor engine.Error = "ERR invalid cursor"

// Cursor reads the cursor of SCAN and its kin. Like C's strtoul, it allows spaces and a plus in front.
func Cursor(arg []byte) (uint64, error) {
	cursor, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(arg), " "), "+"), 10, 64)
	if err != nil {
		return 0, errCursor
	}
	return cursor, nil
}

// anyName is the pattern of a scan without MATCH.
var anyName = []byte("*")

// ScanOptions are the options of SCAN and its kin.
type ScanOptions struct {
	Pattern []byte
	Count   int
	// Type is SCAN's filter, or TypeNone.
	Type engine.Type
	// NamesOnly is HSCAN's NOVALUES, or ZSCAN's NOSCORES.
	NamesOnly bool
}

// Scan reads the options after the cursor, for a scan of a collection of the
// given type, or with TypeNone of the keys.
func Scan(args [][]byte, of engine.Type) (ScanOptions, error) {
	options := ScanOptions{Pattern: anyName, Count: 10}
	for i := 0; i < len(args); i++ {
		hasValue := i+1 < len(args)
		switch name := args[i]; {
		case Is(name, "count") && hasValue:
			i++
			count, err := Int(args[i])
			if err != nil {
				return options, err
			}
			if count < 1 {
				return options, engine.ErrSyntax
			}
			options.Count = int(min(count, math.MaxInt32))
		case Is(name, "match") && hasValue:
			i++
			options.Pattern = args[i]
			if err := glob.Check(options.Pattern); err != nil {
				return options, err
			}
		case Is(name, "type") && hasValue && of == engine.TypeNone:
			i++
			var err error
			if options.Type, err = typeNamed(args[i]); err != nil {
				return options, err
			}
		case Is(name, "novalues") && of != engine.TypeHash:
			return options, engine.Error("ERR NOVALUES option can only be used in HSCAN")
		case Is(name, "noscores") && of != engine.TypeSortedSet:
			return options, engine.Error("ERR NOSCORES option can only be used in ZSCAN")
		case Is(name, "novalues"), Is(name, "noscores"):
			options.NamesOnly = true
		default:
			return options, engine.ErrSyntax
		}
	}
	return options, nil
}

// ScanMembers is Scan for a collection. An edge's copy is scanned whole, because its cursors would mean nothing to the owner.
func ScanMembers(tx *engine.Tx, args [][]byte, of engine.Type) (ScanOptions, error) {
	options, err := Scan(args, of)
	if tx.Space().Partial() {
		options.Count = math.MaxInt32
	}
	return options, err
}

func typeNamed(name []byte) (engine.Type, error) {
	for t := engine.TypeString; t <= engine.TypeStream; t++ {
		if Is(name, t.String()) {
			return t, nil
		}
	}
	return 0, engine.Errorf("ERR unknown type name %s", engine.Quote(name))
}

// Matches reports whether a name passes MATCH.
func (o *ScanOptions) Matches(name []byte) bool {
	return string(o.Pattern) == "*" || glob.Match(o.Pattern, name)
}

// ReplyScan starts a scan's reply: the cursor, and the header of count values.
func ReplyScan(tx *engine.Tx, out engine.Reply, cursor uint64, count int) {
	out.Array(2)
	out.Bulk(tx.FormatInt(int64(cursor)))
	out.Array(count)
}
