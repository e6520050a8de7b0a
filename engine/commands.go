package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Commands is the command table.
type Commands struct {
	all []*Spec // without subcommands

	// index is open addressing, quicker than a map because it folds case as it hashes.
	index [2048]*Spec
	rows  int
}

// fold returns a name's last eight bytes in lower case. It is exact for letters, and only for those.
func fold[S string | []byte](name S) (folded uint64) {
	for i := range len(name) {
		folded = folded<<8 | uint64(name[i]|0x20)
	}
	return folded
}

func spread(folded uint64) uint32 { return uint32(folded * 0x9e3779b97f4a7c15 >> 53) }

// Matches reports whether an argument is the given lower-case word, in any case.
func Matches(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if c != word[i] && (c < 'A' || c > 'Z' || c|0x20 != word[i]) {
			return false
		}
	}
	return true
}

func (c *Commands) add(spec *Spec) {
	c.rows++
	spec.id, spec.figures = c.rows, new(commandFigures)
	spec.access = accessOf(spec)
	spec.LikelyKey = cmp.Or(spec.LikelyKey, spec.Keys.First)
	if spec.Keys.Step > 0 && spec.FindKeys == nil && spec.Locks == nil && spec.Flags&OwnLocks == 0 {
		spec.oneKey, spec.allKeys = spec.Keys.First == spec.Keys.Last, spec.Keys == AllKeys
	}

	name, _, isSubcommand := strings.Cut(spec.Name, "|")
	existing := c.find([]byte(name))
	switch {
	case isSubcommand:
		if existing == nil {
			existing = &Spec{Name: name, Arity: -2, Family: spec.Family}
			c.add(existing)
		}
		if existing.Subcommands == nil {
			existing.Subcommands = []*Spec{}
			c.add(&Spec{Name: name + "|help", Arity: 2, Family: spec.Family, Run: existing.help})
		}
		existing.Subcommands = append(existing.Subcommands, spec)
	case existing != nil:
		panic("engine: command registered twice: " + name)
	default:
		if len(name) < 8 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
			spec.folded = fold(name)
		}
		i := spread(fold(name))
		for c.index[i%uint32(len(c.index))] != nil {
			i++
		}
		c.index[i%uint32(len(c.index))] = spec
		c.all = append(c.all, spec)
	}
}

func (c *Commands) find(name []byte) *Spec {
	folded := fold(name)
	for i := spread(folded); ; i++ {
		if spec := c.index[i%uint32(len(c.index))]; spec == nil || spec.folded == folded && folded != 0 || Matches(name, spec.Name) {
			return spec
		}
	}
}

// Lookup returns the row of a command, named in any case, or nil.
func (c *Commands) Lookup(name []byte) *Spec {
	if spec := c.find(name); spec != nil && spec.Flags&Internal == 0 {
		return spec
	}
	return nil
}

// All returns the commands, sorted by name.
func (c *Commands) All() []*Spec {
	all := slices.DeleteFunc(slices.Clone(c.all), func(s *Spec) bool { return s.Flags&Internal != 0 })
	slices.SortFunc(all, func(a, b *Spec) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Internal returns the names of the rows that exist only to replay effects.
func (c *Commands) Internal() (names []string) {
	for _, spec := range c.all {
		if spec.Flags&Internal != 0 {
			names = append(names, spec.Name)
		}
	}
	return names
}

// Resolve returns the row that runs args, which must not be empty. With an
// arity error, it also returns the row that was meant.
func (c *Commands) Resolve(args [][]byte) (*Spec, error) {
	spec := c.Lookup(args[0])
	if spec == nil {
		return nil, unknownCommand(args)
	}
	return spec.Resolve(args)
}

// Resolve is Commands.Resolve for a command that was already looked up.
func (s *Spec) Resolve(args [][]byte) (*Spec, error) {
	if s.Subcommands != nil && len(args) > 1 {
		sub := s.Subcommand(args[1])
		if sub == nil {
			return nil, Errorf("ERR unknown subcommand %s. Try %s HELP.", Quote(args[1]), strings.ToUpper(s.Name))
		}
		s = sub
	}
	if !s.Accepts(len(args)) {
		return s, ArityError(s.Name)
	}
	return s, nil
}

// Subcommand returns the row of a subcommand, named in any case, or nil.
func (s *Spec) Subcommand(name []byte) *Spec {
	for _, sub := range s.Subcommands {
		if Matches(name, sub.Name[len(s.Name)+1:]) {
			return sub
		}
	}
	return nil
}

func (s *Spec) help(_ *Tx, _ [][]byte, out Reply) error {
	out.Array(1 + len(s.Subcommands))
	out.Status(strings.ToUpper(s.Name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, sub := range s.Subcommands {
		out.Status(strings.TrimSpace(strings.ToUpper(sub.Name[len(s.Name)+1:]) + " " + sub.Usage))
	}
	return nil
}

func unknownCommand(args [][]byte) error {
	var shown strings.Builder
	for _, arg := range args[1:] {
		room := maxQuoted - shown.Len()
		if room <= 0 {
			break
		}
		fmt.Fprintf(&shown, "%s ", Quote(arg[:min(len(arg), room)]))
	}
	return Errorf("ERR unknown command %s, with args beginning with: %s", Quote(args[0]), shown.String())
}
