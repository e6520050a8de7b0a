package settings

import (
	"errors"
	"strings"

	"github.com/brinkcache/brink/engine"
)

// Notify says which keyspace events are published, and on which channels.
type Notify struct {
	Classes            engine.EventClass
	Keyspace, Keyevent bool
}

const (
	// eventLetters names the bits of an engine.EventClass, from the lowest.
	eventLetters = "g$lshztxemn"
	// usualEvents is what A stands for.
	usualEvents = engine.EventMiss - 1
)

func parseNotify(text string) (n Notify, err error) {
	for _, letter := range text {
		switch bit := strings.IndexRune(eventLetters, letter); {
		case bit >= 0:
			n.Classes |= 1 << bit
		case letter == 'A':
			n.Classes |= usualEvents
		case letter == 'K':
			n.Keyspace = true
		case letter == 'E':
			n.Keyevent = true
		case letter != 'd': // Modules raise these, and there are none.
			return n, errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.")
		}
	}
	return n, nil
}

// String returns the letters in the order that Redis gives them.
func (n Notify) String() string {
	var text []byte
	if n.Classes&usualEvents == usualEvents {
		text, n.Classes = append(text, 'A'), n.Classes&^usualEvents
	}
	for _, letter := range []byte("g$lshzxetnKEm") {
		bit := strings.IndexByte(eventLetters, letter)
		if bit >= 0 && n.Classes>>bit&1 != 0 || letter == 'K' && n.Keyspace || letter == 'E' && n.Keyevent {
			text = append(text, letter)
		}
	}
	return string(text)
}
