package frame

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/brinkcache/brink/engine"
)

// jsonFrame decodes the next line that is not blank, if there is one.
func (d *Decoder) jsonFrame() error {
	var line []byte
	line, d.message, _ = bytes.Cut(bytes.TrimSpace(d.message), []byte("\n"))
	if len(line) == 0 {
		return nil
	}
	if !utf8.Valid(line) {
		return errors.New(`JSON must be UTF-8: send other bytes as {"$base64": ...}`)
	}
	tokens := json.NewDecoder(bytes.NewReader(line))
	tokens.UseNumber()
	for len(d.cells) == 0 || len(d.open) > 0 {
		token, err := tokens.Token()
		if err == nil {
			err = d.jsonToken(token)
		}
		if err != nil {
			return err
		}
	}
	if _, err := tokens.Token(); !errors.Is(err, io.EOF) {
		return errors.New("a line must hold one frame")
	}
	return nil
}

func (d *Decoder) jsonToken(token json.Token) error {
	c := cell{kind: kindNull}
	switch token := token.(type) {
	case string:
		c = cell{kind: kindText, text: []byte(token)}
	case bool:
		c = cell{kind: kindBool, number: engine.OneIf(token)}
	case json.Number:
		c = numberCell(token)
	case json.Delim:
		switch token {
		case '[':
			c.kind = kindArray
		case '{':
			c.kind = kindMap
		default:
			return d.closeJSON()
		}
	}
	if len(d.open) > 0 {
		d.cells[d.open[len(d.open)-1]].number++
	}
	*d.push() = c
	err := d.check()
	if c.kind == kindArray || c.kind == kindMap {
		d.open = append(d.open, len(d.cells)-1)
	}
	return err
}

// numberCell keeps the digits of an integer that no 64-bit type holds.
func numberCell(digits json.Number) cell {
	if n, err := digits.Int64(); err == nil {
		return cell{kind: kindInt, number: n}
	}
	if value, err := digits.Float64(); err == nil && strings.ContainsAny(string(digits), ".eE") {
		return doubleCell(value)
	}
	return cell{kind: kindText, text: []byte(digits)}
}

// closeJSON ends an aggregate. One that spells bytes becomes those bytes.
func (d *Decoder) closeJSON() error {
	start := d.open[len(d.open)-1]
	d.open = d.open[:len(d.open)-1]
	c := d.cells[start:]
	if c[0].kind != kindMap || len(c) != 3 || string(c[1].text) != tagBase64 || c[2].kind != kindText {
		return nil
	}
	text, err := base64.StdEncoding.AppendDecode([]byte{}, c[2].text)
	clear(c)
	d.cells = append(d.cells[:start], cell{kind: kindText, text: text})
	return err
}
