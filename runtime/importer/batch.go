package importer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

// batchKeys is how many keys share each round trip.
const batchKeys = 256

var errPresent = errors.New("the node already has a key of that name; --replace overwrites it")

func (im *importer) copyPart(ctx context.Context, p part) error {
	from, to := connect(im.From, p.address, p.database), im.connectTarget(p.space)
	defer from.Close()
	defer to.Close()
	if err := to.Ping(ctx).Err(); isReply(err) {
		im.omit(fmt.Sprintf("database %d", p.database), fmt.Errorf("the node has no space %d, so raise its databases: %w", p.space, err))
		return nil
	}
	im.spaces = append(im.spaces, p.space)
	seen := map[uint64]struct{}{} // SCAN may give a name twice.
	for cursor := uint64(0); ; {
		names, next, err := from.Scan(ctx, cursor, "", batchKeys).Result()
		var keys []*key
		if err == nil {
			keys, err = readAll(ctx, from, names)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.address, err)
		}
		if err := im.writeAll(ctx, to, keys); err != nil {
			return fmt.Errorf("%s: %w", im.To.Addr, err)
		}
		for _, k := range keys {
			hash := xxhash.Sum64String(k.name)
			switch _, again := seen[hash]; {
			case k.err == nil && !again && k.value != nil:
				im.Keys++
			case k.err != nil && (!again || !errors.Is(k.err, errPresent)):
				im.omit(fmt.Sprintf("key %.200q of database %d", k.name, p.database), k.err)
			}
			if k.lacks != nil && k.err == nil {
				im.omit(fmt.Sprintf("part of key %.200q of database %d", k.name, p.database), k.lacks)
			}
			seen[hash] = struct{}{}
		}
		im.done += int64(len(names))
		im.Progress(im.done, im.total)
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

// readAll runs each key's reader as a coroutine, and sends the commands that they ask in one pipeline a round.
func readAll(ctx context.Context, from *redis.Client, names []string) (keys []*key, err error) {
	var readers []func() (*redis.Cmd, bool)
	for _, name := range names {
		k := &key{name: name}
		next, stop := iter.Pull(func(yield func(*redis.Cmd) bool) {
			k.ask = func(args ...any) *redis.Cmd {
				cmd := redis.NewCmd(ctx, args...)
				if !yield(cmd) {
					cmd.SetErr(context.Canceled)
				}
				return cmd
			}
			k.err = k.read()
		})
		defer stop()
		keys, readers = append(keys, k), append(readers, next)
	}
	for {
		pipe := from.Pipeline()
		for _, next := range readers {
			if cmd, asks := next(); asks {
				_ = pipe.Process(ctx, cmd)
			}
		}
		if pipe.Len() == 0 {
			return keys, nil
		}
		if err := exec(ctx, pipe); err != nil {
			return nil, err
		}
	}
}

// exec fails only if the connection does.
func exec(ctx context.Context, pipe redis.Pipeliner) error {
	cmds, _ := pipe.Exec(ctx)
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil && !isReply(err) {
			return err
		}
	}
	return ctx.Err()
}

// writeAll sends each key as one RESTORE, so that it arrives whole and with its deadline, or not at all.
func (im *importer) writeAll(ctx context.Context, to redis.Cmdable, keys []*key) error {
	pipe, sent := to.Pipeline(), map[*key]*redis.Cmd{}
	for _, k := range keys {
		if k.err != nil || k.value == nil {
			continue
		}
		var ttl int64
		if !k.deadline.IsZero() {
			ttl = max(1, time.Until(k.deadline).Milliseconds())
		}
		args := []any{"restore", k.name, ttl, k.value.Seal()}
		if im.Replace {
			args = append(args, "replace")
		}
		sent[k] = pipe.Do(ctx, args...)
	}
	err := exec(ctx, pipe)
	for k, cmd := range sent {
		if k.err = cmd.Err(); redis.HasErrorPrefix(k.err, "BUSYKEY") {
			k.err = errPresent
		}
	}
	return err
}
