package syntax

import (
	"fmt"
	"reflect"
	"strings"
)

// Dump prints the tree as nested lists, a statement a line, without positions.
func (c *Chunk) Dump() string {
	var out strings.Builder
	for _, s := range c.Main.Body {
		dump(&out, reflect.ValueOf(s), "\n")
		out.WriteByte('\n')
	}
	return out.String()
}

func dump(out *strings.Builder, v reflect.Value, newline string) {
	switch node := v.Interface().(type) {
	case nil:
		out.WriteByte('_')
	case *Name:
		out.WriteString(node.Text)
	case Number:
		fmt.Fprint(out, node.Value)
	case String:
		fmt.Fprintf(out, "%q", node.Value)
	case Literal:
		fmt.Fprint(out, node.Token)
	case Token, bool:
		fmt.Fprint(out, node)
	case []Stmt:
		out.WriteByte('{')
		for _, s := range node {
			out.WriteString(newline + "  ")
			dump(out, reflect.ValueOf(s), newline+"  ")
		}
		out.WriteByte('}')
	default:
		dumpComposite(out, v, newline)
	}
}

func dumpComposite(out *strings.Builder, v reflect.Value, newline string) {
	switch v.Kind() {
	case reflect.Slice:
		out.WriteByte('[')
		for i := range v.Len() {
			if i > 0 {
				out.WriteByte(' ')
			}
			dump(out, v.Index(i), newline)
		}
		out.WriteByte(']')
	case reflect.Struct:
		out.WriteString("(" + v.Type().Name())
		for i := range v.NumField() {
			if field := v.Field(i); field.Kind() != reflect.Int {
				out.WriteByte(' ')
				dump(out, field, newline)
			}
		}
		out.WriteByte(')')
	default:
		if v.IsNil() {
			out.WriteByte('_')
		} else {
			dump(out, v.Elem(), newline)
		}
	}
}
