package str

import "github.com/brinkcache/brink/engine"

// pieceBytes is how much of a long string one effect carries, unless the key's name, which each repeats, is longer.
const pieceBytes = 16 << 10

// An exporter copies a long string from its start. Only @set, which ends the export, can shorten it.
type exporter struct{ copied int }

func newExporter() engine.Exporter { return new(exporter) }

func (x *exporter) Next(k *engine.Key, emit engine.Emit) (whole bool) {
	value := k.Bytes()
	end := min(len(value), x.copied+max(pieceBytes, len(k.Name())))
	emit(effectOverwrite, k.Tx().FormatInt(int64(x.copied)), value[x.copied:end])
	x.copied = end
	return end == len(value)
}

func (x *exporter) Follow(command string, args [][]byte, emit engine.Emit) bool {
	if command == effectOverwrite { // Any zeros that this pads the copy with are overwritten in turn.
		emit(command, args...)
	}
	return command == effectOverwrite || command == effectAppend
}
