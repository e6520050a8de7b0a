package resp

import (
	"bytes"
	"encoding/binary"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

const (
	// MaxInline bounds an inline command, which has no declared length.
	MaxInline = 64 << 10
	// MaxArgs bounds a request's arguments, each of which takes 24 bytes of memory for as few as 6 sent.
	MaxArgs = 1 << 24
	// maxHeader is more than any line that declares a valid length needs.
	maxHeader = 32

	// A stranger may send only what logging in takes.
	maxStrangerArgs = 10
	maxStrangerBulk = 16 << 10
)

const protocolError engine.Error = "ERR Protocol error: "

// ErrHTTP refuses an HTTP request. A web page can make a browser send one to a
// loopback port, with commands in its body.
const ErrHTTP = protocolError + "this is the RESP port, and HTTP is served on http-port"

// A Parser reads requests from a stream that arrives in pieces.
type Parser struct {
	// MaxBulk bounds one argument.
	MaxBulk int
	// Stranger applies the tight limits for a client that has not logged in.
	Stranger bool

	// How far an unfinished request has been checked, and how many arguments
	// it still owes. With them, a request costs the same however it is cut up.
	checked, owed int
	reach         int // where the argument ends that it was last cut short in
}

// Reach returns a size that the unfinished request is known to have at least, or zero.
func (p *Parser) Reach() int {
	return p.reach
}

// Parse reads the request that input starts with. It appends the arguments,
// which are views of input and may be none, to args, and returns the request's
// size. If that is zero, the request is unfinished: call Parse again when input
// has grown. After an error the stream is beyond repair.
func (p *Parser) Parse(args [][]byte, input []byte) (_ [][]byte, size int, err error) {
	if len(input) == 0 {
		return args, 0, nil
	}
	if input[0] != '*' {
		return p.inline(args, input)
	}
	if p.owed > 0 {
		if _, size, err := p.bulks(nil, input, p.checked, p.owed, false); size == 0 {
			return args, 0, err
		}
		p.checked, p.owed, p.reach = 0, 0, 0
	}
	count, at := shortHeader(wordAt(input, 0), '*')
	if at == 0 {
		if count, at, err = header(input, 0, "mbulk", "multibulk"); at == 0 {
			return args, 0, err
		}
	}
	switch {
	case count > MaxArgs:
		return args, 0, engine.Errorf("%sinvalid multibulk length: a request may have at most %d arguments", protocolError, MaxArgs)
	case p.Stranger && count > maxStrangerArgs:
		return args, 0, protocolError + "unauthenticated multibulk length"
	}
	all, size, err := p.bulks(args, input, at, int(max(count, 0)), true)
	if size == 0 {
		return args, 0, err
	}
	return all, size, nil
}

// bulks reads count arguments from an offset on, and returns where they end, or zero.
func (p *Parser) bulks(args [][]byte, input []byte, at, count int, keep bool) ([][]byte, int, error) {
	limit := p.MaxBulk
	if p.Stranger {
		limit = min(limit, maxStrangerBulk)
	}
	for ; count > 0 && at < len(input); count-- {
		length, size := shortHeader(wordAt(input, at), '$')
		start := at + size
		if size == 0 {
			if input[at] != '$' {
				return nil, 0, engine.Errorf("%sexpected '$', got '%s'", protocolError, input[at:at+1])
			}
			var err error
			if length, start, err = header(input, at, "bulk", "bulk"); err != nil {
				return nil, 0, err
			} else if start == 0 {
				break
			}
		}
		if uint64(length) > uint64(limit) {
			if uint64(length) > uint64(p.MaxBulk) {
				return nil, 0, protocolError + "invalid bulk length"
			}
			return nil, 0, protocolError + "unauthenticated bulk length"
		}
		if int(length) > len(input)-start-2 {
			p.reach = start + int(length) + 2
			break
		}
		end := start + int(length)
		if string(input[end:end+2]) != "\r\n" {
			return nil, 0, protocolError + "invalid CRLF in request"
		}
		if keep {
			args = append(args, input[start:end:end])
		}
		at = end + 2
	}
	if count > 0 {
		p.checked, p.owed = at, count
		return nil, 0, nil
	}
	return args, at, nil
}

// wordAt returns the eight bytes from an offset on, or zero if there are fewer.
func wordAt(input []byte, at int) uint64 {
	if len(input)-at < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64(input[at : at+8])
}

// shortHeader is header for lengths of one or two digits, which most are. It returns the line's size, or zero.
func shortHeader(word, kind uint64) (length int64, size int) {
	const crlf = '\n'<<8 | '\r'
	first, second := byte(word>>8)-'0', byte(word>>16)-'0'
	if word&0xffff00ff == crlf<<16|kind && first < 10 {
		return int64(first), 4
	}
	if word&0xffff0000ff == crlf<<24|kind && first-1 < 9 && second < 10 {
		return int64(first*10 + second), 5
	}
	return 0, 0
}

// header reads the line that declares a length, and returns where the next starts, or zero.
func header(input []byte, at int, shortName, name engine.Error) (length int64, next int, err error) {
	line := input[at:min(len(input), at+maxHeader)]
	end := bytes.IndexByte(line, '\r')
	if end < 0 || end+1 == len(line) {
		if len(line) == maxHeader {
			err = protocolError + "too big " + shortName + " count string"
		}
		return 0, 0, err
	}
	length, ok := number.ParseInt(line[1:end])
	if !ok || line[end+1] != '\n' {
		return 0, 0, protocolError + "invalid " + name + " length"
	}
	return length, at + end + 2, nil
}

func (p *Parser) inline(args [][]byte, input []byte) ([][]byte, int, error) {
	end := bytes.IndexByte(input[p.checked:min(len(input), MaxInline)], '\n')
	if end < 0 {
		if len(input) >= MaxInline {
			return args, 0, protocolError + "too big inline request"
		}
		p.checked = len(input)
		return args, 0, nil
	}
	end, p.checked = end+p.checked, 0
	words, err := SplitInline(input[:end])
	switch {
	case err != nil:
		return args, 0, protocolError + "unbalanced quotes in request"
	case isHTTP(words):
		return args, 0, ErrHTTP
	}
	return append(args, words...), end + 1, nil
}

// isHTTP knows a request line, and the header that every browser sends.
func isHTTP(words [][]byte) bool {
	if len(words) == 3 && bytes.HasPrefix(words[1], []byte("/")) && bytes.HasPrefix(words[2], []byte("HTTP/")) {
		return true
	}
	return len(words) > 0 && (engine.Matches(words[0], "post") || engine.Matches(words[0], "host:"))
}
