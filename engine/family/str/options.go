package str

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const expiryUsage = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

// An option is a set of the options that SET, MSETEX and GETEX share.
type option uint16

const (
	optionNX option = 1 << iota
	optionXX
	optionIfEqual
	optionIfNotEqual
	optionIfDigestEqual
	optionIfDigestNotEqual
	optionEX
	optionPX
	optionEXAT
	optionPXAT
	optionKeepTTL
	optionPersist
	optionGet

	digestComparisons = optionIfDigestEqual | optionIfDigestNotEqual
	comparisons       = optionIfEqual | optionIfNotEqual | digestComparisons
	expiries          = optionEX | optionPX | optionEXAT | optionPXAT

	// Only one option of each of these groups may be given.
	conditions = optionNX | optionXX | comparisons
	lifetimes  = expiries | optionKeepTTL | optionPersist
)

// optionNames are in the order of the options' bits.
var optionNames = [...]string{"nx", "xx", "ifeq", "ifne", "ifdeq", "ifdne", "ex", "px", "exat", "pxat", "keepttl", "persist", "get"}

// optionNamed returns zero for any other word.
func optionNamed(word []byte) option {
	for i, name := range &optionNames {
		if len(word) == len(name) && word[0]|('a'-'A') == name[0] && arg.Is(word, name) {
			return 1 << i
		}
	}
	return 0
}

type options struct {
	given    option
	operand  []byte // of the comparison
	deadline int64
}

func (o *options) has(anyOf option) bool { return o.given&anyOf != 0 }

// read takes the expiries, and the other options that are allowed.
func (o *options) read(tx *engine.Tx, args [][]byte, allowed option) (err error) {
	var (
		expiry arg.Expiry
		when   []byte
	)
	for i := 0; i < len(args); i++ {
		next := optionNamed(args[i]) & (allowed | expiries)
		switch {
		case next == 0,
			next&conditions != 0 && o.has(conditions&^next|optionIfEqual),
			next&lifetimes != 0 && o.has(lifetimes&^next),
			next&(comparisons|expiries) != 0 && i+1 == len(args):
			return engine.ErrSyntax
		case next&comparisons != 0:
			i++
			o.operand = args[i]
		case next&expiries != 0:
			expiry, _ = arg.ExpiryOption(args[i])
			i++
			when = args[i]
		}
		o.given |= next
	}
	if o.has(expiries) {
		o.deadline, err = expiry.Deadline(tx, when, 1)
	}
	return err
}
