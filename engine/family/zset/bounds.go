package zset

import (
	"errors"
	"math"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

const (
	errScoreBound engine.Error = "ERR min or max is not a float"
	errLexBound   engine.Error = "ERR min or max not valid string range item"
)

// bounds are the two ends of a range, as a command gives them.
type bounds struct {
	by          criterion
	start, stop int64 // byRank
	low, high   cut   // otherwise
}

func (b *bounds) read(by criterion, low, high []byte) (err error) {
	switch b.by = by; by {
	case byRank:
		if b.start, err = arg.Int(low); err == nil {
			b.stop, err = arg.Int(high)
		}
	case byScore:
		if !b.low.readScore(low, false) || !b.high.readScore(high, true) {
			return errScoreBound
		}
	default:
		if !b.low.readMember(low, false) || !b.high.readMember(high, true) {
			return errLexBound
		}
	}
	return err
}

// readScore reads 5, or (5 to exclude it. As in Redis, nothing means zero, and
// a number out of range is an infinity or zero.
func (c *cut) readScore(text []byte, isHigh bool) (ok bool) {
	c.by, c.after = byScore, isHigh
	if len(text) > 0 && text[0] == '(' {
		text, c.after = text[1:], !isHigh
	}
	switch string(text) {
	case "":
	case "-inf":
		c.Score = math.Inf(-1)
	case "+inf":
		c.Score = math.Inf(+1)
	default:
		if c.Score, ok = number.ParseFloat(text); !ok {
			var err error
			c.Score, err = number.Strtod(text)
			return errors.Is(err, strconv.ErrRange)
		}
	}
	return true
}

// readMember reads [member, (member to exclude it, or - and + for the ends of the set.
func (c *cut) readMember(text []byte, isHigh bool) (ok bool) {
	switch {
	case string(text) == "-":
		*c = cut{Entry: Entry{Score: math.Inf(-1)}, by: byScore}
	case string(text) == "+":
		*c = cut{Entry: Entry{Score: math.Inf(+1)}, by: byScore, after: true}
	case len(text) > 0 && (text[0] == '[' || text[0] == '('):
		c.Member, c.by, c.after = text[1:], byMember, isHigh == (text[0] == '[')
	default:
		return false
	}
	return true
}

// ranks returns the ranks that lie within the bounds: those from first up to
// end. In reverse, bounds by rank count from the highest score.
func (s *Set) ranks(b *bounds, reverse bool) (first, end int) {
	if b.by != byRank {
		first = s.seek(&b.low)
		return first, max(first, s.seek(&b.high))
	}
	first, end = arg.Span(b.start, b.stop, s.Len())
	if reverse {
		return s.Len() - end, s.Len() - first
	}
	return first, end
}
