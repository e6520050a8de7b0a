package importer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/engine"
)

const (
	// pageElements is how much of a collection one command asks for.
	pageElements = 512
	// maxValue leaves room in the largest argument that a node takes by default.
	maxValue = 511 << 20
)

// A key is read from the source as the effects that rebuild it, which docs/persistence.md lists.
type key struct {
	name string
	// ask returns a command once the source has answered it.
	ask func(args ...any) *redis.Cmd

	value    engine.Effects // nil if the key has gone
	deadline time.Time
	lacks    error // what value leaves out
	err      error
}

func (k *key) read() error {
	kind, err := k.ask("type", k.name).Text()
	switch {
	case err != nil, kind == "none":
	case kind == "string":
		var value string
		if value, err = k.ask("get", k.name).Text(); err == nil {
			k.emit(engine.EffectSet, value)
		}
	case kind == "list":
		err = k.readList()
	case kind == "set":
		err = k.scan("sscan", k.addMembers)
	case kind == "zset":
		err = k.scan("zscan", k.addScores)
	case kind == "hash":
		err = k.scan("hscan", k.addFields)
	case kind == "stream":
		err = k.readStream()
	default:
		err = fmt.Errorf("Brink has no type %.40q", kind)
	}
	switch {
	case errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "no such key"):
		k.value = nil
		return nil
	case err != nil:
		return err
	case len(k.value) > maxValue:
		return fmt.Errorf("it is larger than %d MB", maxValue>>20)
	}
	return k.readDeadline()
}

func (k *key) readDeadline() error {
	const gone = -2
	left, err := k.ask("pttl", k.name).Int64()
	switch {
	case left == gone:
		k.value = nil
	case left >= 0:
		k.deadline = time.UnixMilli(time.Now().UnixMilli() + min(left, math.MaxInt64/2))
	}
	return err
}

func (k *key) emit(effect string, args ...any) {
	texts := make([][]byte, len(args))
	for i, arg := range args {
		texts[i] = []byte(text(arg))
	}
	k.value = k.value.Append(0, effect, nil, texts...)
}

// readList takes a list in one reply, because its indexes could shift between two.
func (k *key) readList() error {
	elements, err := k.ask("lrange", k.name, 0, -1).Slice()
	for page := range slices.Chunk(elements, pageElements) {
		k.emit("rpush", page...)
	}
	return err
}

func (k *key) scan(command string, add func(page []any) error) error {
	for cursor := "0"; ; {
		reply, err := k.ask(command, k.name, cursor, "count", pageElements).Slice()
		if page := items(at(reply, 1)); err == nil && len(page) > 0 {
			err = add(page)
		}
		if cursor = text(at(reply, 0)); err != nil || cursor == "0" || len(k.value) > maxValue {
			return err
		}
	}
}

func (k *key) addMembers(page []any) error {
	k.emit("sadd", page...)
	return nil
}

func (k *key) addScores(page []any) error {
	for pair := range slices.Chunk(page, 2) {
		slices.Reverse(pair)
	}
	k.emit("zadd", page...)
	return nil
}

func (k *key) addFields(page []any) error {
	args := []any{"hpexpiretime", k.name, "fields", len(page) / 2}
	for pair := range slices.Chunk(page, 2) {
		args = append(args, pair[0])
	}
	deadlines, err := k.ask(args...).Slice()
	if err != nil && !isUnknownCommand(err) { // A server without the command has no such deadlines.
		return err
	}
	const gone = -2
	for i := 0; i+1 < len(page); i += 2 {
		deadline, _ := at(deadlines, i/2).(int64)
		if deadline != gone {
			k.emit("hset", page[i], page[i+1])
		}
		if deadline > 0 {
			k.emit("@hdeadline", deadline, page[i])
		}
	}
	return nil
}

// These take replies apart. One of an unexpected shape gives effects that the node refuses.

func text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return fmt.Sprint(value)
}

func items(value any) []any {
	all, _ := value.([]any)
	return all
}

func at(all []any, i int) any {
	if i >= len(all) {
		return nil
	}
	return all[i]
}

func fieldsOf(value any) map[string]any {
	fields := map[string]any{}
	for pair := range slices.Chunk(items(value), 2) {
		fields[text(pair[0])] = at(pair, 1)
	}
	return fields
}
