package stream

import (
	"time"

	"github.com/brinkcache/brink/engine"
)

// A BlockingRead is what an XREAD with BLOCK asks for, for one who serves it from elsewhere than a key.
type BlockingRead struct {
	// Keys and IDs are views of the arguments. The IDs have not been checked.
	Keys, IDs [][]byte
	Count     int
	// Timeout is zero to wait for ever.
	Timeout time.Duration
}

// ParseBlockingRead reports whether the arguments of an XREAD are well formed, and have BLOCK.
func ParseBlockingRead(tx *engine.Tx, args [][]byte) (read BlockingRead, ok bool) {
	var r reading
	keys := findStreams(nil, args)
	if len(keys) == 0 || keys[0]+2*len(keys) != len(args) || r.parse(tx, args[1:]) != nil {
		return read, false
	}
	return BlockingRead{r.keys, r.ids, r.count, r.timeout}, r.blocks
}

// ReplyStreams starts the reply of an XREAD. For each stream, ReplyStream and an array of entries follow.
func ReplyStreams(out engine.Reply, count int) { (&replier{Reply: out}).streams(count) }

// ReplyStream starts one stream's part of that reply.
func ReplyStream(out engine.Reply, key []byte) { (&replier{Reply: out}).streamName(key) }
