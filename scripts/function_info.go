package scripts

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/glob"
)

func (s *Service) functionList(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var (
		pattern  []byte
		withCode bool
	)
	for i := 2; i < len(args); i++ {
		switch {
		case arg.Is(args[i], "withcode") && !withCode:
			withCode = true
		case arg.Is(args[i], "libraryname") && pattern == nil:
			if i++; i == len(args) {
				return engine.Error("ERR library name argument was not given")
			}
			pattern = bytes.ToLower(args[i])
		default:
			return engine.Errorf("ERR Unknown argument %.128s", args[i])
		}
	}
	if err := glob.Check(pattern); err != nil {
		return err
	}
	listed := slices.DeleteFunc(s.spaceOf(tx).libraries.Load().sorted(), func(l *library) bool {
		return pattern != nil && !glob.Match(pattern, []byte(strings.ToLower(l.name)))
	})
	out.Array(len(listed))
	for _, l := range listed {
		out.Map(3 + int(engine.OneIf(withCode)))
		writeField(out, "library_name", l.name)
		writeField(out, "engine", l.engine)
		out.BulkString("functions")
		out.Array(len(l.functions))
		for _, f := range l.functions {
			f.writeTo(out)
		}
		if withCode {
			writeField(out, "library_code", l.code)
		}
	}
	return nil
}

func writeField(out engine.Reply, name, value string) {
	out.BulkString(name)
	out.BulkString(value)
}

func (f *function) writeTo(out engine.Reply) {
	out.Map(3)
	writeField(out, "name", f.name)
	out.BulkString("description")
	if f.about == nil {
		out.Null()
	} else {
		out.BulkString(*f.about)
	}
	out.BulkString("flags")
	names := f.flags.names()
	out.Set(len(names))
	for _, name := range names {
		out.Status(name)
	}
}

func (s *Service) functionStats(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	var oldest *runningEntry
	rights := tx.Client().Rights() // One user's arguments are not for another to see.
	s.running.each(tx.Space().Index(), func(entry runningEntry) {
		if oldest == nil && entry.chunk == functionChunk && (rights == nil || entry.caller == rights.Who()) {
			oldest = &entry
		}
	})
	out.Map(2)
	out.BulkString("running_script")
	oldest.writeTo(out)

	type counts struct{ libraries, functions int }
	engines := map[string]counts{"LUA": {}}
	for _, l := range s.spaceOf(tx).libraries.Load().byName {
		engines[l.engine] = counts{engines[l.engine].libraries + 1, engines[l.engine].functions + len(l.functions)}
	}
	out.BulkString("engines")
	out.Map(len(engines))
	for _, name := range slices.Sorted(maps.Keys(engines)) {
		out.BulkString(name)
		out.Map(2)
		out.BulkString("libraries_count")
		out.Int(int64(engines[name].libraries))
		out.BulkString("functions_count")
		out.Int(int64(engines[name].functions))
	}
	return nil
}

func (e *runningEntry) writeTo(out engine.Reply) {
	if e == nil {
		out.Null()
		return
	}
	out.Map(3)
	writeField(out, "name", e.name)
	out.BulkString("command")
	out.Array(len(e.command))
	for _, word := range e.command {
		out.Bulk(word)
	}
	out.BulkString("duration_ms")
	out.Int(time.Since(e.since).Milliseconds())
}
