package stream

// A group counts the entries that it reads, to know how many it has left.
// Deleting an entry ahead of it spoils the count until it reaches the end.

// deletedFrom reports whether XDEL may have left a hole at or after id.
func (s *stream) deletedFrom(id ID) bool {
	return s.length > 0 && s.maxDeleted != ID{} && !s.maxDeleted.Less(id)
}

// addedThrough returns how many entries were ever added up to id, or unknown.
func (s *stream) addedThrough(id, first ID) int64 {
	gone := s.added - int64(s.length)
	switch {
	case s.added == 0, id == s.last, s.length == 0 && id.Less(s.last):
		return s.added
	case id != ID{} && id.Less(s.maxDeleted), s.last.Less(id), s.deletedFrom(first), first.Less(id):
		return unknown
	case id == first:
		return gone + 1
	}
	return gone
}

// counts reports whether p.read can be trusted to the end of the stream.
func (s *stream) counts(p progress) bool {
	return p.read != unknown && !s.deletedFrom(p.delivered)
}

// advanced returns a group's progress once it has read the next entry, which is id.
func (s *stream) advanced(p progress, id, first ID) progress {
	switch {
	case s.counts(p) && !p.delivered.Less(first):
		p.read++
	case s.added != 0:
		p.read = s.addedThrough(id, first)
	}
	return progress{id, p.read}
}

// lag returns how many entries a group has yet to read, if that is known.
func (s *stream) lag(p progress) (lag int64, known bool) {
	if s.added == 0 || !s.counts(p) {
		p.read = s.addedThrough(p.delivered, s.firstID())
	}
	return s.added - p.read, p.read != unknown
}
