package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// A Report is the text of INFO as it is being written.
type Report struct {
	reader *engine.Rights
	text   []byte
	values map[string]any // if not nil, it gets the fields instead
}

// Add writes one field. Its value must have no line break.
func (r *Report) Add(name string, value any) {
	if r.values != nil {
		r.values[name] = value
	} else {
		r.text = fmt.Appendf(r.text, "%s:%v\r\n", name, value)
	}
}

// AddBytes writes a size, and again in the form that Redis calls human.
func (r *Report) AddBytes(name string, bytes int) {
	r.Add(name, bytes)
	human := fmt.Sprintf("%dB", bytes)
	for i, unit := range "KMGT" {
		if scale := int64(1) << (10 * (i + 1)); int64(bytes) >= scale {
			human = fmt.Sprintf("%.2f%c", float64(bytes)/float64(scale), unit)
		}
	}
	r.Add(name+"_human", human)
}

type section struct {
	title   string
	writers []func(*Report)
}

// AddInfo adds fields to a section of INFO, which it starts if need be. Call it
// before the node serves. write can run inside a MULTI or a script, so it must
// take no lock of the engine.
func (a *Admin) AddInfo(title string, write func(*Report)) {
	i := slices.IndexFunc(a.sections, func(s *section) bool { return s.title == title })
	if i < 0 {
		i, a.sections = len(a.sections), append(a.sections, &section{title: title})
	}
	a.sections[i].writers = append(a.sections[i].writers, write)
}

func (a *Admin) info(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	asked := func(name string) bool {
		return slices.ContainsFunc(args[1:], func(word []byte) bool { return arg.Is(word, name) })
	}
	all, usual := asked("all") || asked("everything"), len(args) == 1 || asked("default")
	report := Report{reader: tx.Client().Rights()}
	for _, s := range a.sections {
		if !all && !asked(strings.ToLower(s.title)) && (!usual || s.title == commandsTitle) {
			continue
		}
		if len(report.text) > 0 {
			report.text = append(report.text, "\r\n"...)
		}
		report.text = fmt.Appendf(report.text, "# %s\r\n", s.title)
		for _, write := range s.writers {
			write(&report)
		}
	}
	out.Verbatim("txt", report.text)
	return nil
}
