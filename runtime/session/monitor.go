package session

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/settings"
)

func (s *Session) monitor(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	if tx.InMulti() {
		return engine.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	s.setMonitoring(true)
	return ok(out)
}

func (s *Session) setMonitoring(on bool) {
	if s.in(monitoring) == on {
		return
	}
	s.set(monitoring, on)
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	monitors := slices.DeleteFunc(slices.Clone(*h.monitors.Load()), func(other *Session) bool { return other == s })
	if on {
		monitors = append(monitors, s)
	}
	h.monitors.Store(&monitors)
	if len(monitors) == 0 {
		h.engine.SetMonitor(nil)
		return
	}
	h.engine.SetMonitor(func(tx *engine.Tx, spec *engine.Spec, args [][]byte) {
		h.showMonitors(tx.Client(), tx.InScript(), spec, args)
	})
}

// showMonitors leaves out the administrative commands, as Redis does: CONFIG SET can carry a secret.
func (h *Hub) showMonitors(client *engine.Client, inScript bool, spec *engine.Spec, args [][]byte) {
	monitors := *h.monitors.Load()
	if len(monitors) == 0 || spec.Flags&(engine.Admin|engine.Internal) != 0 {
		return
	}
	source := "node"
	if inScript {
		source = "lua"
	} else if s := Of(client); s != nil {
		source = s.options.Remote
	}
	now := time.Now()
	line := fmt.Appendf(nil, "%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, client.Space().Index(), source)
	for i, word := range args {
		if isSecret(spec, args, i) {
			word = []byte(settings.Redacted)
		}
		line = appendQuoted(append(line, ' '), word)
	}
	push := monitorLine(line)
	for _, monitor := range monitors {
		monitor.Push(push, client.Needs())
	}
}

// isSecret also hides what a malformed HELLO may have meant as a password.
func isSecret(spec *engine.Spec, args [][]byte, i int) bool {
	switch spec.Name {
	case "auth":
		return i > 0
	case "acl|setuser": // A mistyped rule may be a password.
		return i > 2
	case "acl|dryrun", "command|getkeys", "command|getkeysandflags": // The command that they ask about may be any of these.
		return i > 2
	case "config|set":
		if i < 3 || i%2 == 0 {
			return false
		}
		row, err := settings.Lookup(string(args[i-1]))
		return err != nil || row.Secret
	case "hello":
		return i > 1 && !arg.Is(args[i], "auth") && !arg.Is(args[i], "setname")
	}
	return false
}

// appendQuoted writes a word as resp.SplitInline reads it.
func appendQuoted(line, word []byte) []byte {
	const escaped, letters, hex = "\\\"\n\r\t\a\b", `\"nrtab`, "0123456789abcdef"
	line = append(line, '"')
	for _, c := range word {
		if i := strings.IndexByte(escaped, c); i >= 0 {
			line = append(line, '\\', letters[i])
		} else if c < ' ' || c > '~' {
			line = append(line, '\\', 'x', hex[c>>4], hex[c&15])
		} else {
			line = append(line, c)
		}
	}
	return append(line, '"')
}

type monitorLine string

func (l monitorLine) Play(out engine.Reply) { out.Status(string(l)) }
func (l monitorLine) Size() int             { return pushOverhead + len(l) }
