package scripts

import "github.com/brinkcache/brink/engine"

const shelfName = "library"

// Texts implements engine.Shelf. A library's text is its code.
func (s *Service) Texts(into map[engine.Entry]string) {
	for space := range s.spaces {
		for name, l := range s.spaces[space].libraries.Load().byName {
			into[engine.Entry{Shelf: shelfName, Space: space, Name: name}] = l.code
		}
	}
}

// AppendText implements engine.Shelf.
func (s *Service) AppendText(effects engine.Effects, entry engine.Entry, code string) engine.Effects {
	switch {
	case entry.Shelf != shelfName:
		return effects
	case code == "":
		return effects.AppendKeyless(entry.Space, effectDelete, []byte(entry.Name))
	}
	return effects.AppendKeyless(entry.Space, effectLoad, []byte(code))
}

// draftChange is change for a client with a draft.
func (s *Service) draftChange(tx *engine.Tx, edit func(*libraries) (*libraries, error)) error {
	old := s.spaceOf(tx).libraries.Load()
	next, err := edit(old)
	if err != nil {
		return err
	}
	entry := engine.Entry{Shelf: shelfName, Space: tx.Space().Index()}
	for entry.Name = range old.byName {
		if next.byName[entry.Name] == nil {
			tx.Draft()[entry] = ""
		}
	}
	for name, l := range next.byName {
		if entry.Name = name; old.byName[name] == nil || old.byName[name].code != l.code {
			tx.Draft()[entry] = l.code
		}
	}
	return nil
}
