package engine

// An Entry names one thing that a node has besides keys, such as a user or a library.
type Entry struct {
	// Shelf is the name of the Shelf that has it.
	Shelf string
	Space int
	Name  string
}

// A Shelf has the entries of one kind, each of which is a text. A cluster uses it to make all its nodes have the same.
type Shelf interface {
	// Texts adds each entry that the log has.
	Texts(into map[Entry]string)
	// AppendText adds the effect that gives an entry a text, or with none deletes it. It passes over the entries of other shelves.
	AppendText(effects Effects, entry Entry, text string) Effects
}

// A Draft is the Session of a client whose commands change no Shelf. They put in it the texts that they would have given.
type Draft map[Entry]string

// Draft returns that of the transaction's client, or nil.
func (tx *Tx) Draft() Draft {
	draft, _ := tx.client.Session.(Draft)
	return draft
}
