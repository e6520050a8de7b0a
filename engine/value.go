package engine

// A Type is the kind of value that a key holds.
type Type uint8

// The types of values.
const (
	TypeNone Type = iota
	TypeString
	TypeList
	TypeSet
	TypeSortedSet
	TypeHash
	TypeStream

	// typeAbsent marks a key that a copy of another node's data knows to be missing.
	typeAbsent
	typeCount
)

// String returns the name that TYPE replies with.
func (t Type) String() string {
	return [typeCount]string{"none", "string", "list", "set", "zset", "hash", "stream", "none"}[t]
}

// NoDeadline is the deadline of a key that does not expire. Other deadlines
// are Unix times in milliseconds.
const NoDeadline = 0

// MaxPacked is the largest collection, in bytes, that should stay packed in
// its key's entry. It leaves room for a key in an item that shares a page.
const MaxPacked = 1792

// An Object is a collection too large to be packed. It lives on Go's heap, and
// should keep its elements in few, pointer-free allocations.
type Object interface {
	// Size returns the bytes that the object occupies, in constant time.
	Size() int
}

// An Expirer is an Object whose members have deadlines of their own.
type Expirer interface {
	Object
	// NextDeadline returns the earliest of them, or NoDeadline, in constant time.
	NextDeadline() int64
	// Expire removes, as an ordinary write to k, the members that are due
	// before now, and k itself if none remain. It may stop after limit of them.
	Expire(k *Key, now int64, limit int)
}

// A Kind tells the engine what it must know about a data type.
type Kind struct {
	Type Type
	// Export emits the effects that rebuild k's value, without its deadline,
	// on a missing key. DUMP, COPY and copies on other nodes are made of them.
	Export func(k *Key, emit Emit)
	// Exporter starts an Export of a large value in pieces.
	Exporter func() Exporter
	// Encoding names the value's representation for OBJECT ENCODING.
	Encoding func(k *Key) string
}

// Emit receives an effect on a key: a command's name, and the arguments that
// follow the key. It must copy what it keeps.
type Emit func(command string, args ...[]byte)
