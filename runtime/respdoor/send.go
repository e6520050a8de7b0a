package respdoor

import "context"

const (
	// sendSize is how much of a batch's replies is gathered before a write.
	sendSize = 64 << 10
	// maxGathered is the same for large values, which are borrowed and not copied.
	maxGathered = 512 << 10
	// maxDirect is the most that is written without letting other clients have the core.
	maxDirect = 2 << 20
)

// send writes the replies so far. What the socket has no room for joins the backlog.
func (c *conn) send() {
	replies := c.out.Buffer
	c.unsent = 0
	if len(replies) == 0 {
		return
	}
	size := c.out.Len()
	c.server.sent.Add(int64(size))
	if c.out.Spilled != nil {
		c.sendPieces(size)
		return
	}
	if c.out.Buffer = replies[:0]; c.backlog.empty() {
		replies = replies[c.socket.trySend(replies):]
	}
	if len(replies) > 0 {
		c.sendLater(parcel{pieces: [][]byte{replies}, size: len(replies)})
	}
}

func (c *conn) sendPieces(size int) {
	pieces, sent := append(c.out.Spilled, c.out.Buffer), 0
	if c.backlog.empty() {
		sent = c.socket.trySendPieces(pieces)
	}
	if sent == size {
		c.dropReplies()
		return
	}
	if c.out.Loans == nil {
		size -= sent
	}
	c.sendLater(parcel{pieces: skip(pieces, sent), size: size, loans: c.out.Loans})
	c.out.Buffer, c.out.Spilled, c.out.Loans = c.out.Buffer[:0], nil, nil
}

func (c *conn) sendLater(p parcel) {
	first := c.backlog.add(p)
	if c.session.NoteBuffers(); !first {
		return
	}
	c.server.goroutines.Go(func() {
		c.backlog.writeTo(c.socket, func(err error) {
			if err != nil {
				c.session.Kill(context.Canceled)
				return
			}
			c.Wake()
			c.server.pause()
		})
	})
}

// dropReplies empties out.
func (c *conn) dropReplies() {
	if c.out.Spilled != nil {
		c.out.Buffer = c.out.Spilled[0] // The rest may be only its end.
	}
	returnAll(c.out.Loans)
	c.out.Buffer, c.out.Spilled, c.out.Loans = c.out.Buffer[:0], nil, nil
}
