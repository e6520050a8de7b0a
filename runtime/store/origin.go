package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinkcache/brink/runtime/disk"
)

// originName is the file that names the line of writes that a directory's data comes from.
const originName = "origin"

// Origin returns a name that the node's data keeps through restarts, and loses if the data is lost. A cache's is new at each start.
func (s *Store) Origin() (string, error) {
	s.naming.Lock()
	defer s.naming.Unlock()
	if s.origin != "" {
		return s.origin, nil
	}
	if s.dir != nil {
		if text, err := disk.ReadFile(s.dir, originName); !errors.Is(err, fs.ErrNotExist) {
			s.origin = strings.TrimSpace(string(text))
			return s.origin, err
		}
	}
	err := s.name(rand.Text())
	return s.origin, err
}

// AdoptOrigin is for a replica whose data is about to be replaced by a primary's.
func (s *Store) AdoptOrigin(origin string) error {
	s.naming.Lock()
	defer s.naming.Unlock()
	return s.name(origin)
}

func (s *Store) name(origin string) error {
	if s.dir != nil && origin != s.origin {
		if err := disk.WriteFile(s.dir, originName, []byte(origin+"\n")); err != nil {
			return err
		}
	}
	s.origin = origin
	return nil
}

// forgetOrigin keeps a directory whose data was deleted from passing for the one that it was.
func (s *Store) forgetOrigin(l *loader) error {
	if len(l.current()) > 0 || !slices.Contains(l.foreign, originName) {
		return nil
	}
	return s.dir.Remove(originName)
}

var errHangs = errors.New("the disk has not answered for " + hangLimit.String())

// Fault returns why the store keeps no writes, if so: for good once its disk has failed, and for as long as that hangs.
func (s *Store) Fault() error {
	if j := s.journal.Load(); j != nil && j.hangs() {
		return errHangs
	}
	return s.read().refusal
}
