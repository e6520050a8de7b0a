package scripts

import "github.com/brinkcache/brink/scripts/lua"

// The strings that replies are made of and read by. All but the last are the
// fields of tables that stand for a type that Lua lacks.
const (
	nameErr = iota
	nameOk
	nameDouble
	nameBigNumber
	nameVerbatim
	nameFormat
	nameString
	nameMap
	nameSet
	nameUsualStatus
)

func replyNames() []string {
	return []string{
		nameErr: "err", nameOk: "ok", nameDouble: "double", nameBigNumber: "big_number",
		nameVerbatim: "verbatim_string", nameFormat: "format", nameString: "string",
		nameMap: "map", nameSet: "set", nameUsualStatus: usualStatus,
	}
}

const usualStatus = "OK"

// wrap makes the table with one field that stands for a reply of a type that Lua lacks.
func (w *worker) wrap(name int, v lua.Value) lua.Value { return w.NewField(w.Name(name), v) }

func (w *worker) errorTable(message string) lua.Value { return w.wrap(nameErr, w.NewString(message)) }

func (w *worker) field(t lua.Value, name int) lua.Value { return w.Get(t, w.Name(name)) }
