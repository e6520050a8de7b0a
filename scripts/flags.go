package scripts

import (
	"bytes"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/resp"
)

// flags are what a script says about itself.
type flags uint8

const (
	noWrites flags = 1 << iota
	allowOOM
	allowStale
	noCluster
	allowCrossSlotKeys
	allowKeyLocking

	// undeclared marks a script without a shebang, which may or may not write.
	undeclared
)

var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys", "allow-key-locking"}

func flagNamed(name []byte) (flags, bool) {
	if i := slices.IndexFunc(flagNames, func(known string) bool { return arg.Is(name, known) }); i >= 0 {
		return 1 << i, true
	}
	return 0, false
}

func (f flags) names() (names []string) {
	for i, name := range flagNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (f flags) scope(limits *Limits) engine.Scope {
	switch {
	case limits.WholeNode:
		return engine.ScopeNode
	case f&(allowCrossSlotKeys|allowKeyLocking) != 0:
		return engine.ScopeDeclared
	}
	return engine.ScopeSlot
}

// byteOrderMark is what some editors put at the start of a file.
const byteOrderMark = "\xef\xbb\xbf"

// splitShebang returns the words after a leading #!, and the code after them.
// The code keeps the line break, so that line numbers stay right.
func splitShebang(source []byte) (words [][]byte, code []byte, ok bool) {
	source = bytes.TrimPrefix(source, []byte(byteOrderMark))
	if !bytes.HasPrefix(source, []byte("#!")) {
		return nil, source, true
	}
	end := bytes.IndexAny(source, "\r\n")
	if end < 0 {
		return nil, nil, false
	}
	words, err := resp.SplitInline(source[:end])
	if err != nil {
		return nil, nil, false
	}
	words[0] = words[0][len("#!"):]
	return words, source[end:], true
}

// readScript returns the flags and the code of what EVAL was given.
func readScript(source []byte) (flags, []byte, error) {
	words, code, ok := splitShebang(source)
	switch {
	case !ok:
		return 0, nil, engine.Error("ERR Invalid script shebang")
	case words == nil:
		return undeclared, code, nil
	case !arg.Is(words[0], "lua"):
		return 0, nil, engine.Errorf("ERR Could not find scripting engine %s", engine.Quote(words[0]))
	}
	var declared flags
	for _, option := range words[1:] {
		names, ok := bytes.CutPrefix(option, []byte("flags="))
		if !ok {
			return 0, nil, engine.Errorf("ERR Unknown lua shebang option: %.128s", option)
		}
		for name := range bytes.FieldsFuncSeq(names, func(r rune) bool { return r == ',' }) {
			flag, ok := flagNamed(name)
			if !ok {
				return 0, nil, engine.Errorf("ERR Unexpected flag in script shebang: %.128s", name)
			}
			declared |= flag
		}
	}
	return declared, code, nil
}
