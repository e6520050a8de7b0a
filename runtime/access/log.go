package access

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	// maxEntries and sameWithin, after which a refusal is no longer counted with an equal one, are as in Redis.
	maxEntries = 128
	sameWithin = time.Minute
	// usualEntries is how many ACL LOG shows unless told.
	usualEntries = 10
)

// A Refusal is a failed login or a denied command. It must hold no secret.
type Refusal struct {
	// Context is toplevel, multi or lua.
	Reason, Context, Object, User string
}

// A Log has the latest refusals, for ACL LOG. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	entries []entry // newest first
	nextID  int64
}

type entry struct {
	Refusal
	client           string
	id, count        int64
	created, updated time.Time
}

// Add notes a refusal of a client, which is described as in CLIENT LIST.
func (l *Log) Add(refusal Refusal, client string) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	e := entry{Refusal: refusal, id: l.nextID, created: now}
	if i := slices.IndexFunc(l.entries, func(old entry) bool { return old.Refusal == refusal && now.Sub(old.updated) < sameWithin }); i >= 0 {
		e = l.entries[i]
		l.entries = slices.Delete(l.entries, i, i+1)
	} else {
		l.nextID++
	}
	e.count, e.client, e.updated = e.count+1, client, now
	l.entries = slices.Insert(l.entries[:min(len(l.entries), maxEntries-1)], 0, e)
}

func (l *Log) family() engine.Family {
	const flags = engine.Local | engine.NoScript | engine.Admin | engine.Dangerous
	return engine.Family{Name: "server", Commands: []engine.Spec{{Name: "acl|log", Usage: "[count|RESET]", Arity: -2, Flags: flags, Run: l.show}}}
}

func (l *Log) show(_ *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := int64(usualEntries)
	switch {
	case len(args) > 3:
		return engine.ArityError("acl|log")
	case len(args) == 2:
	case arg.Is(args[2], "reset"):
		l.entries = nil
		out.Status("OK")
		return nil
	default:
		if count, err = arg.Int(args[2]); err != nil {
			return err
		}
	}
	shown := l.entries[:min(max(count, 0), int64(len(l.entries)))]
	out.Array(len(shown))
	for _, e := range shown {
		e.write(out)
	}
	return nil
}

func (e *entry) write(out engine.Reply) {
	number := func(name string, value int64) {
		out.BulkString(name)
		out.Int(value)
	}
	out.Map(10)
	number("count", e.count)
	age := strconv.FormatFloat(time.Since(e.updated).Seconds(), 'f', 3, 64)
	for _, text := range []string{"reason", e.Reason, "context", e.Context, "object", e.Object, "username", e.User, "age-seconds", age, "client-info", e.client} {
		out.BulkString(text)
	}
	number("entry-id", e.id)
	number("timestamp-created", e.created.UnixMilli())
	number("timestamp-last-updated", e.updated.UnixMilli())
}
