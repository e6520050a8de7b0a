package engine

// A Family is a group of commands, usually those of one data type.
type Family struct {
	// Name is the group that COMMAND and the docs list the commands under.
	Name string
	// Kind describes the data type that the family brings, if any.
	Kind     Kind
	Commands []Spec
	// Pins, if set, recognises the strings that the family pins, so that they are pinned again when replayed.
	Pins func(k *Key) bool
}

// A Handler runs a command. args[0] is its name, and the arity has been
// checked. A handler either writes exactly one value to out, or returns an
// error before it has replied or written to a key. It must not keep args.
type Handler func(tx *Tx, args [][]byte, out Reply) error

// A Spec is a row of the command table.
type Spec struct {
	// Name is in lower case. A subcommand is named "object|encoding".
	Name string
	// Usage shows the arguments, for HELP and the docs: "key [NX|XX] value".
	Usage string
	// Arity counts the arguments, name included. -n means at least n.
	Arity int
	Flags Flags
	// Keys says which arguments are keys.
	Keys KeyRange
	// ShardChannels says which arguments are not keys, but choose a slot as keys do.
	ShardChannels KeyRange
	// Member, unless zero, is the argument that usually names a member of the
	// only key. It is a hint for Prefetch.
	Member int
	// FindKeys appends the positions of keys that Keys cannot describe. It runs
	// before the handler, so it must bear any arguments of the right arity.
	FindKeys func(positions []int, args [][]byte) []int
	// LikelyKey is the argument that is worth prefetching. It is Keys.First unless set.
	LikelyKey int
	// Locks asks for what the command needs beyond its keys.
	Locks func(plan *Plan, args [][]byte)
	// Prepare, in a MULTI, does before the locks are taken what must not wait
	// under them. finish, unless nil, is called once they are released.
	Prepare func(tx *Tx, args [][]byte) (finish func())
	Run     Handler

	// Family and Subcommands are filled in by Register.
	Family      string
	Subcommands []*Spec

	id      int
	oneKey  bool      // its only need is the key at Keys.First
	allKeys bool      // its only needs are its arguments
	folded  uint64    // its name, if that is all in fold's result
	access  [2]Access // what it needs to its first key, and to the others
	figures *commandFigures
}

// Flags describe a command. Most have the meaning that COMMAND gives them in Redis.
type Flags uint32

// The flags.
const (
	Write    Flags = 1 << iota // may change data
	ReadOnly                   // reads keys and changes none
	DenyOOM                    // may need more memory
	Fast                       // takes constant or logarithmic time
	Blocking                   // may wait for a key
	Admin
	Dangerous
	PubSub
	NoScript
	NoAuth  // allowed before authentication
	NoMulti // refused inside MULTI

	// Local concerns the connection or the node itself, so it runs where the
	// client is connected and is never forwarded.
	Local
	// OwnLocks starts the handler with no lock: it calls Confine, Scan or
	// RandomKey, which take their own. Keys and Locks still apply inside a
	// MULTI or a script.
	OwnLocks
	// Shared changes what every node of a cluster has, and not by a write of this one, so a replica takes it too. It waits for the others.
	Shared
	// Internal rows exist only to replay effects. Their names start with @.
	Internal
)

// A KeyRange names every Step-th argument from First to Last. A negative Last
// counts from the end, and the zero value names none.
type KeyRange struct{ First, Last, Step int }

// The usual key ranges.
var (
	OneKey  = KeyRange{First: 1, Last: 1, Step: 1}
	TwoKeys = KeyRange{First: 1, Last: 2, Step: 1}
	AllKeys = KeyRange{First: 1, Last: -1, Step: 1}
)

// KeyPositions appends the positions of the command's keys in args.
func (s *Spec) KeyPositions(positions []int, args [][]byte) []int {
	if s.Keys.Step > 0 {
		last := s.Keys.Last
		if last < 0 {
			last += len(args)
		}
		for i := s.Keys.First; i <= last && i < len(args); i += s.Keys.Step {
			positions = append(positions, i)
		}
	}
	if s.FindKeys != nil {
		return s.FindKeys(positions, args)
	}
	return positions
}

// NeedsOneKey reports whether the command touches one key and nothing else.
func (s *Spec) NeedsOneKey() bool { return s.oneKey }

// Accepts reports whether count arguments, name included, fit the arity.
func (s *Spec) Accepts(count int) bool { return count == s.Arity || s.Arity < 0 && count >= -s.Arity }
