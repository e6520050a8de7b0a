package session

import "github.com/brinkcache/brink/engine"

// own flags a command that acts on the session that sends it.
const own = engine.Local | engine.NoScript

// handler makes a session's method the handler of a row.
func handler(method func(*Session, *engine.Tx, [][]byte, engine.Reply) error) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		if s := Of(tx.Client()); s != nil && method != nil {
			return method(s, tx, args, out)
		}
		return engine.Errorf("ERR '%s' works only on a client's own connection", tx.Command().Name)
	}
}

func ok(out engine.Reply) error {
	out.Status("OK")
	return nil
}

func texts(out engine.Reply, values ...string) {
	for _, value := range values {
		out.BulkString(value)
	}
}

// A flag is a word that a reply has only if its condition holds.
type flag struct {
	word  string
	holds bool
}

func those(flags ...flag) (words []string) {
	for _, f := range flags {
		if f.holds {
			words = append(words, f.word)
		}
	}
	return words
}
