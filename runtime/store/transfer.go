package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/store/frame"
)

// Progress hears how much of a long task is done. total may be an estimate.
type Progress func(done, total int64)

// Backup writes a snapshot of a running node to a new file, and returns how many keys it came across.
func Backup(ctx context.Context, node *redis.Client, path string, progress Progress) (keys int64, err error) {
	if _, err := os.Lstat(path); err == nil {
		return 0, fmt.Errorf("%s already exists: remove it, or choose another name", path)
	}
	conn := node.Conn()
	defer conn.Close()
	total, err := conn.Do(ctx, "snapshot", "start").Int64()
	if redis.HasErrorPrefix(err, "unknown command") {
		return 0, errors.New("the server is not Brink: `brink import` copies from Redis or Valkey into a node")
	} else if err != nil {
		return 0, err
	}
	err = disk.Publish(disk.OS(filepath.Dir(path)), filepath.Base(path), func(file disk.File) error {
		w, err := newSnapshotWriter(file)
		for complete := false; err == nil && !complete; progress(keys, total) {
			var effects engine.Effects
			if effects, keys, complete, err = nextOfBackup(ctx, conn); err == nil {
				err = w.add(effects)
			}
		}
		if err != nil {
			return err
		}
		return w.end(0)
	})
	return keys, err
}

func nextOfBackup(ctx context.Context, conn *redis.Conn) (effects engine.Effects, keys int64, complete bool, err error) {
	reply, err := conn.Do(ctx, "snapshot", "next").Slice()
	if err != nil {
		return nil, 0, false, err
	}
	if len(reply) >= 3 {
		text, isText := reply[0].(string)
		keys, isNumber := reply[1].(int64)
		if isText && isNumber {
			return engine.Effects(text), keys, reply[2] == int64(1), nil
		}
	}
	return nil, 0, false, errors.New("the reply to SNAPSHOT NEXT is malformed")
}

// Restore makes a directory that has no store yet into one that holds a backup.
// The file's checksums are verified as it is copied.
func Restore(path string, dir disk.Dir, progress Progress) error {
	if existing, err := list(dir); err != nil {
		return err
	} else if len(existing.current()) > 0 {
		return fmt.Errorf("%s already holds a store: move it away, or choose another directory", dir.Path(""))
	}
	from, err := disk.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer from.Close()
	size, err := from.Size()
	if err != nil {
		return err
	}
	return disk.Publish(dir, fileName(snapshotPrefix, 1), func(to disk.File) error {
		copied := &countingWriter{to: io.NewOffsetWriter(to, 0), total: size, progress: progress}
		if _, err := io.Copy(copied, io.NewSectionReader(from, 0, size)); err != nil {
			return err
		}
		r, err := frame.NewReader(to, size, frame.Snapshot)
		if err != nil {
			return fmt.Errorf("%s is not a backup that can be restored: %w", path, err)
		}
		return newLoader(dir, func(*engine.Effect) error { return nil }).loadSnapshot(path, r)
	})
}

type countingWriter struct {
	to          io.Writer
	done, total int64
	progress    Progress
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	w.done += int64(n)
	w.progress(w.done, w.total)
	return n, err
}
