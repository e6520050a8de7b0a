package scripts

// Compiled returns how many sources have machine code.
func (s *Service) Compiled() int { return len(s.compiled.bySource) }
