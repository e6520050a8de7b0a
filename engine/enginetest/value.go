package enginetest

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// A Value is a decoded RESP reply.
type Value struct {
	Kind  byte // the reply's first byte
	Text  string
	Items []Value
}

// ReadValue decodes one reply from a server that the test trusts.
func ReadValue(r *bufio.Reader) (Value, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Value{}, err
	}
	v := Value{Kind: line[0], Text: strings.TrimSuffix(line[1:], "\r\n")}
	if !strings.Contains("$=*~>%", line[:1]) {
		return v, nil
	}
	length, err := strconv.Atoi(v.Text)
	switch {
	case err != nil:
		return v, err
	case length < 0:
		return Value{Kind: '_', Text: line[:1]}, nil
	case v.Kind == '$' || v.Kind == '=':
		text := make([]byte, length+len("\r\n"))
		_, err := io.ReadFull(r, text)
		return Value{Kind: v.Kind, Text: string(text[:length])}, err
	case v.Kind == '%':
		length *= 2
	}
	v.Text, v.Items = "", make([]Value, length)
	for i := range v.Items {
		if v.Items[i], err = ReadValue(r); err != nil {
			return v, err
		}
	}
	return v, nil
}

// String writes a value on one line: 1, "bulk", +OK, -ERR text, ,1.5, #t, nil,
// [array], ~[set], >[push], %[key value]. RESP2's two nulls are nil$ and nil*.
func (v Value) String() string {
	switch v.Kind {
	case ':':
		return v.Text
	case '$':
		return strconv.Quote(v.Text)
	case '=':
		return "=" + strconv.Quote(v.Text)
	case '_':
		return "nil" + v.Text
	case '*', '~', '>', '%':
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.String()
		}
		return strings.TrimPrefix(string(v.Kind), "*") + "[" + strings.Join(items, " ") + "]"
	}
	return string(v.Kind) + v.Text
}
