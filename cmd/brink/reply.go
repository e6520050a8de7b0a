package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// A replyPrinter is an engine.Reply that prints in the manner of redis-cli.
type replyPrinter struct {
	out    io.Writer
	open   []openList
	failed bool // the whole reply is an error
}

type openList struct{ printed, length int }

func (l openList) width() int { return len(strconv.Itoa(l.length)) }

// label prints the number of the next element. The first shares a line with its list's.
func (p *replyPrinter) label() {
	if len(p.open) == 0 {
		return
	}
	list := &p.open[len(p.open)-1]
	if list.printed > 0 {
		for _, outer := range p.open[:len(p.open)-1] {
			fmt.Fprint(p.out, strings.Repeat(" ", outer.width()+len(") ")))
		}
	}
	list.printed++
	fmt.Fprintf(p.out, "%*d) ", list.width(), list.printed)
}

func (p *replyPrinter) value(words ...any) {
	p.label()
	fmt.Fprintln(p.out, words...)
	for last := len(p.open) - 1; last >= 0 && p.open[last].printed == p.open[last].length; last-- {
		p.open = p.open[:last]
	}
}

func (p *replyPrinter) Array(length int) {
	if length == 0 {
		p.value("(empty array)")
		return
	}
	p.label()
	p.open = append(p.open, openList{length: length})
}

func (p *replyPrinter) Error(message string) {
	p.failed = len(p.open) == 0
	p.value("(error)", escape(message))
}

func (p *replyPrinter) Null()                          { p.value("(nil)") }
func (p *replyPrinter) NullArray()                     { p.Null() }
func (p *replyPrinter) Bool(value bool)                { p.Int(engine.OneIf(value)) }
func (p *replyPrinter) Int(value int64)                { p.value("(integer)", value) }
func (p *replyPrinter) Double(value float64)           { p.Bulk(number.AppendFloat(nil, value)) }
func (p *replyPrinter) BigNumber(digits []byte)        { p.Bulk(digits) }
func (p *replyPrinter) Status(text string)             { p.value(escape(text)) }
func (p *replyPrinter) Bulk(value []byte)              { p.BulkString(string(value)) }
func (p *replyPrinter) BulkString(value string)        { p.value(strconv.Quote(value)) }
func (p *replyPrinter) Verbatim(_ string, text []byte) { p.Bulk(text) }
func (p *replyPrinter) Set(length int)                 { p.Array(length) }
func (p *replyPrinter) Map(pairs int)                  { p.Array(2 * pairs) }
func (p *replyPrinter) Push(length int)                { p.Array(length) }
func (p *replyPrinter) Protocol() int                  { return 2 }

func escape(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func quoteIfNeeded(word string) string {
	if word != "" && escape(word) == word && !strings.ContainsAny(word, " '") {
		return word
	}
	return strconv.Quote(word)
}
