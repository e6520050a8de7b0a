package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Denial says why a command may not run.
type Denial struct {
	// Reason is command, key, channel, database or auth, and Object which one.
	Reason, Object string
	reply          Error
}

func (d *Denial) Error() string { return string(d.reply) }

// Unwrap returns the error reply.
func (d *Denial) Unwrap() error { return d.reply }

func deny(reason string, object []byte) *Denial {
	article := "a "
	if reason == "database" {
		article = ""
	}
	return &Denial{reason, string(object[:min(len(object), maxQuoted)]), Error("NOPERM No permissions to access " + article + reason)}
}

func denySpace(space int) *Denial { return deny("database", []byte(strconv.Itoa(space))) }

func (r *Rights) denyCommand(spec *Spec, why string) *Denial {
	return &Denial{"command", spec.Name, Error(fmt.Sprintf("NOPERM User %s has no permissions to run the '%s' command%s", r.User, spec.Name, why))}
}

// Permit returns why the client may not run a command in its space, or nil.
func (c *Client) Permit(call *Call) *Denial {
	if rights := c.rights.Load(); rights != nil {
		return c.tx.engine.Permit(rights, c.tx.space.index, call)
	}
	return nil
}

// Permit is the permission check, for every door and for calls in scripts. It
// returns why a command of the right arity may not run in a space, or nil. It
// takes no lock.
func (e *Engine) Permit(r *Rights, space int, call *Call) *Denial {
	switch spec := call.Spec; {
	case r == nil || spec.Flags&NoAuth != 0:
		return nil
	case spec.Name == "multi" || spec.Name == "exec" || spec.Name == "discard":
		return nil // Without its MULTI, the rest of a pipelined transaction would run piecemeal.
	case r.Revoked != "":
		return &Denial{"auth", spec.Name, r.Revoked}
	case r.commands.Bit(spec.id) == 0:
		return r.denyCommand(spec, "")
	case spec.Flags&Admin != 0 && (!r.AllSpaces || r.Expires != 0):
		return r.denyCommand(spec, ": it controls the whole node, which neither a minted token nor a user bound to a space may")
	case spec.Flags&Local == 0 && !r.Enters(space):
		return denySpace(space)
	case spec.Flags&PubSub != 0:
		return r.permitChannels(call)
	case spec.Locks != nil && spec.Family != "scripting": // A script's calls are checked as it makes them.
		if denial := e.permitReach(r, space, call); denial != nil {
			return denial
		}
	}
	return r.permitKeys(call)
}

func (r *Rights) permitChannels(call *Call) *Denial {
	names, uses := call.Args[1:], r.Uses
	switch call.Spec.Name {
	case "publish", "spublish":
		names = names[:1]
	case "subscribe", "ssubscribe":
	case "psubscribe":
		uses = r.usesPattern
	case "pubsub|numsub", "pubsub|shardnumsub":
		names = names[1:]
	default:
		return nil
	}
	for _, name := range names {
		if !uses(name) {
			return deny("channel", name)
		}
	}
	return nil
}

// permitReach checks what a command needs beyond its keys, which its Locks tell.
func (e *Engine) permitReach(r *Rights, space int, call *Call) *Denial {
	spec := call.Spec
	probe := e.NewClient(nil)
	probe.Select(space)
	spec.Locks(probe.tx.newPlan(), call.Args)
	held := &probe.tx.held
	for other := held.first; other < held.end; other++ {
		if other != space && held.shards[other] != 0 && !r.Enters(other) {
			return denySpace(other)
		}
	}
	switch {
	case held.empty():
	case spec.Name == "sort" || spec.Name == "sort_ro":
		if !r.grantsAll(Reads) {
			return r.denyCommand(spec, " with a BY or GET pattern: that needs the right to read all keys")
		}
	case spec.Flags&Write != 0 && spec.Keys.Step == 0:
		if !r.grantsAll(Writes) || spec.Name == "swapdb" && !r.grantsAll(Reads) {
			return r.denyCommand(spec, ": it needs access to all keys")
		}
	}
	return nil
}

func (r *Rights) permitKeys(call *Call) *Denial {
	spec, positions := call.Spec, []int{call.Spec.Keys.First}
	if !spec.oneKey {
		positions = spec.KeyPositions(nil, call.Args)
	}
	for i, position := range positions {
		key, needed := call.Args[position], spec.access[min(i, 1)]
		if spec.Name == "set" && slices.ContainsFunc(call.Args[3:], revealsOldValue) {
			needed |= Reads
		}
		// Some libraries declare an empty key to a script, as padding.
		if !r.grants(key, needed) && (len(key) > 0 || spec.Flags&OwnLocks == 0) {
			return deny("key", key)
		}
	}
	return nil
}

func revealsOldValue(option []byte) bool {
	return Matches(option, "get") || len(option) > 2 && Matches(option[:2], "if")
}

// keyAccess gives the access that commands need to their first key and to the
// others, where that is less than their flags suggest.
var keyAccess = map[[2]Access]string{
	{0, 0}: `exists hexists hlen hstrlen llen memory|usage object|encoding object|freq object|idletime object|refcount
		scard sismember strlen touch type watch xlen zcard`,
	{Writes, Writes}: `append del expire expireat geoadd hdel hexpire hexpireat hmset hpersist hpexpire hpexpireat hset hsetex hsetnx
		linsert lpush lpushx lrem lset ltrim mset msetex msetnx persist pexpire pexpireat pfadd psetex restore rpush rpushx sadd set
		setex setnx setrange srem unlink xack xackdel xadd xdel xdelex xgroup|create xgroup|createconsumer xgroup|delconsumer
		xgroup|destroy xgroup|setid xsetid xtrim zadd zrem zremrangebylex zremrangebyrank zremrangebyscore`,
	{Writes, Reads}:          `bitop geosearchstore sdiffstore sinterstore sunionstore zdiffstore zinterstore zrangestore zunionstore`,
	{Reads, Writes}:          `copy georadius georadiusbymember sort`,
	{Reads | Writes, Writes}: `blmove brpoplpush lmove rpoplpush rename renamenx smove`,
	{Reads | Writes, Reads}:  `pfmerge`,
}

func accessOf(spec *Spec) [2]Access {
	for access, names := range keyAccess {
		if strings.Contains(names, spec.Name) && slices.Contains(strings.Fields(names), spec.Name) {
			return access
		}
	}
	if spec.Flags&ReadOnly != 0 {
		return [2]Access{Reads, Reads}
	}
	return [2]Access{Reads | Writes, Reads | Writes}
}

// permitInScript is Permit for a script's call.
func (tx *Tx) permitInScript(call *Call) error {
	denial := tx.client.Permit(&Call{Spec: call.Spec, Args: call.Args})
	if denial == nil {
		return nil
	}
	call.Spec.AddFigures(CommandFigures{Rejected: 1})
	if tx.client.OnDenied != nil {
		tx.client.OnDenied(denial)
	}
	_, text, _ := strings.Cut(denial.Error(), " ")
	return Error("ERR ACL failure in script: " + text)
}
