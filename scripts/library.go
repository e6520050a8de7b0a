package scripts

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
)

// A library is what FUNCTION LOAD loads. It never changes.
type library struct {
	name      string
	engine    string // as FUNCTION LIST names it
	code      string
	functions []*function
}

// A function is what FCALL runs.
type function struct {
	callable
	about *string // its description, if it has one
}

const (
	nameRule                = "can only contain letters, numbers, or underscores(_) and must be at least one character long"
	errBadName engine.Error = "ERR Library names " + nameRule
)

func isName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return name != "" && strings.Trim(name, allowed) == ""
}

// libraries is a space's libraries at one moment. A change makes a new one, so
// that FCALL takes no lock and a failed change leaves nothing behind.
type libraries struct {
	byName    map[string]*library
	functions map[string]*function // by their names in lower case, and as they were registered
}

func (l *libraries) sorted() []*library {
	return slices.SortedFunc(maps.Values(l.byName), func(a, b *library) int { return strings.Compare(a.name, b.name) })
}

// with returns these libraries and more. Only if replace is set may one take the place of its namesake.
// The error puts quote around the name: Redis does for FUNCTION LOAD, and not for RESTORE.
func (l *libraries) with(more []*library, replace bool, quote string) (*libraries, error) {
	byName := map[string]*library{}
	maps.Copy(byName, l.byName)
	for _, added := range more {
		if byName[added.name] != nil && !replace {
			return nil, engine.Errorf("ERR Library %s already exists", quote+added.name+quote)
		}
		byName[added.name] = added
	}
	return index(byName)
}

func (l *libraries) without(name string) (*libraries, error) {
	if l.byName[name] == nil {
		return nil, engine.Error("ERR Library not found")
	}
	byName := maps.Clone(l.byName)
	delete(byName, name)
	return index(byName)
}

func index(byName map[string]*library) (*libraries, error) {
	l := &libraries{byName: byName, functions: map[string]*function{}}
	for _, library := range l.sorted() {
		for _, f := range library.functions {
			folded := strings.ToLower(f.name)
			if l.functions[folded] != nil {
				return nil, engine.Errorf("ERR Function %s already exists", f.name)
			}
			l.functions[folded], l.functions[f.name] = f, f
		}
	}
	return l, nil
}

// size returns about how many bytes the libraries occupy, without their machine code.
func (l *libraries) size() (bytes int) {
	for _, library := range l.byName {
		bytes += len(library.code)
		for _, f := range library.functions {
			if bytes += callableBytes + 2*len(f.name); f.about != nil {
				bytes += len(*f.about)
			}
		}
	}
	return bytes
}

func (l *libraries) addFigures(f *Figures) {
	for _, library := range l.byName {
		f.Libraries++
		f.Functions += len(library.functions)
		f.SourceBytes += len(library.code)
	}
}
