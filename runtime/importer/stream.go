package importer

import (
	"cmp"
	"errors"
)

// unknown is a group's count of entries read, if it has none.
const unknown = -1

// readStream takes a stream in one reply, so that its entries and its groups agree.
// Servers before Redis 7 lack some of the fields.
func (k *key) readStream() error {
	reply, err := k.ask("xinfo", "stream", k.name, "full", "count", 0).Result()
	if err != nil {
		return err
	}
	const epoch, start = 1, "0-0" // RESTORE draws an epoch of its own.
	stream := fieldsOf(reply)
	k.emit("@xheader", epoch, start, start, start, 0)
	for _, entry := range items(stream["entries"]) {
		k.emit("xadd", append([]any{at(items(entry), 0)}, items(at(items(entry), 1))...)...)
	}
	k.emit("@xheader", epoch, stream["last-generated-id"], cmp.Or[any](stream["max-deleted-entry-id"], start), start,
		cmp.Or(stream["entries-added"], stream["length"]))
	for _, group := range items(stream["groups"]) {
		k.addGroup(fieldsOf(group))
	}
	if tracked, _ := stream["iids-tracked"].(int64); tracked > 0 {
		k.lacks = errors.New("the source does not reveal the tokens of its idempotent appends")
	}
	return nil
}

func (k *key) addGroup(group map[string]any) {
	name, consumers := group["name"], map[string]bool{}
	k.emit("@xgroup", name, group["last-delivered-id"], cmp.Or[any](group["entries-read"], unknown))
	for _, reply := range items(group["consumers"]) {
		consumer := fieldsOf(reply)
		consumers[text(consumer["name"])] = true
		k.emit("@xconsumer", name, consumer["name"], consumer["seen-time"], cmp.Or(consumer["active-time"], consumer["seen-time"]))
	}
	for _, reply := range items(group["pending"]) {
		pending := items(reply)
		if id, owner, time, count := at(pending, 0), at(pending, 1), at(pending, 2), at(pending, 3); consumers[text(owner)] {
			k.emit("@xdeliver", name, owner, time, count, id)
		} else {
			k.emit("@xrelease", name, count, id)
		}
	}
}
