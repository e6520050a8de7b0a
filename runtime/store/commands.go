package store

import (
	"context"
	"math"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/admin"
)

const controls = engine.Local | engine.NoScript | engine.Admin | engine.Dangerous

const errSaving engine.Error = "ERR Background save already in progress"

func (s *Store) commands() []engine.Spec {
	return []engine.Spec{
		{Name: "save", Arity: 1, Flags: controls | engine.NoMulti, Run: s.save},
		{Name: "bgsave", Usage: "[SCHEDULE]", Arity: -1, Flags: controls, Run: s.saveInBackground},
		{Name: "bgrewriteaof", Arity: 1, Flags: controls, Run: s.compactInBackground},
		{Name: "lastsave", Arity: 1, Flags: engine.Local | engine.Fast | engine.Dangerous, Run: s.lastSaveTime},
		{Name: "waitaof", Usage: "numlocal numreplicas timeout", Arity: 4, Flags: engine.Blocking, Run: s.waitForDisk},
	}
}

func (s *Store) save(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if err := s.Save(); err != nil {
		return err
	}
	out.Status("OK")
	return nil
}

func (now status) pending() *job {
	if now.running != nil {
		return now.running
	}
	return now.queued
}

// inBackground asks for a snapshot, and says whether it starts now or after another.
func (s *Store) inBackground(what string, compaction bool, out engine.Reply) error {
	when := " started"
	if s.read().pending() != nil {
		when = " scheduled"
	}
	if _, err := s.request(compaction); err != nil {
		return err
	}
	out.Status(what + when)
	return nil
}

func (s *Store) saveInBackground(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) > 2 || len(args) == 2 && !arg.Is(args[1], "schedule") {
		return engine.ErrSyntax
	}
	if other := s.read().pending(); other != nil && !other.compaction && len(args) == 1 {
		return errSaving
	}
	return s.inBackground("Background saving", false, out)
}

func (s *Store) compactInBackground(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if other := s.read().pending(); other != nil && other.compaction {
		return engine.Error("ERR Background append only file rewriting already in progress")
	}
	return s.inBackground("Background append only file rewriting", true, out)
}

func (s *Store) lastSaveTime(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(s.read().lastSave.Unix())
	return nil
}

// waitForDisk is WAITAOF. It syncs the log at once, where Redis waits for the next second.
func (s *Store) waitForDisk(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	local, err := arg.IntIn(args[1], 0, 1)
	if err != nil {
		return err
	}
	replicas, err := arg.IntInOr(args[2], 0, math.MaxInt64, engine.Error("ERR value is out of range, must be positive"))
	if err != nil {
		return err
	}
	timeout, err := arg.TimeoutMillis(tx, args[3])
	if err != nil {
		return err
	}
	current := s.settings.Get()
	logged := current.Logs() && current.Keeps(tx.Space().Index())
	if local == 1 && !logged {
		return engine.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	}
	durable := logged && s.isDurable(tx)
	if !durable && local == 1 && tx.MayBlock() {
		durable = s.makeDurable(tx.Client().Needs(), timeout)
	}
	reply := func(out engine.Reply) {
		out.Array(2)
		out.Int(engine.OneIf(durable))
		out.Int(0)
	}
	if replicas > 0 {
		return tx.Block(engine.Wait{Timeout: timeout, Otherwise: reply}, out)
	}
	reply(out)
	return nil
}

// isDurable may say no of a client's writes because of another's.
func (s *Store) isDurable(tx *engine.Tx) bool {
	j := s.journal.Load()
	return j != nil && !tx.HasEffects() && j.log.Released(tx.Client().Needs()) && j.written.Load() == j.synced.Load()
}

func (s *Store) makeDurable(position engine.Position, timeout time.Duration) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if timeout > 0 {
		defer time.AfterFunc(timeout, cancel).Stop()
	}
	if j := s.journal.Load(); j != nil {
		return j.log.Await(ctx, position) == nil && j.flush(ctx)
	}
	first, err := s.request(true) // The log has only just been asked for.
	if err != nil {
		return false
	}
	select {
	case <-first.done:
		return first.err == nil
	case <-ctx.Done():
		return false
	}
}

// Report writes INFO's section on persistence, in Redis's words.
func (s *Store) Report(r *admin.Report) {
	now := s.read()
	outcome := func(err error) string {
		if err != nil {
			return "err"
		}
		return "ok"
	}
	underWay := func(compaction bool) int64 {
		is := func(j *job) bool { return j != nil && j.compaction == compaction }
		return engine.OneIf(is(now.running) || is(now.queued) || compaction && now.refusal == nil && s.settings.Get().Logs() && s.journal.Load() == nil)
	}
	r.Add("loading", 0)
	r.Add("rdb_changes_since_last_save", s.unsaved(now))
	r.Add("rdb_bgsave_in_progress", underWay(false))
	r.Add("rdb_last_save_time", now.lastSave.Unix())
	r.Add("rdb_last_bgsave_status", outcome(now.lastErr))
	r.Add("rdb_last_bgsave_time_sec", int64(now.lastTook.Seconds()))
	r.Add("rdb_saves", now.saves)
	r.Add("aof_enabled", engine.OneIf(s.settings.Get().Logs()))
	r.Add("aof_rewrite_in_progress", underWay(true))
	r.Add("aof_rewrite_scheduled", 0)
	r.Add("aof_last_bgrewrite_status", outcome(now.lastErr))
	r.Add("aof_rewrites", now.rewrites)
	r.Add("aof_last_write_status", outcome(now.refusal))
	r.Add("aof_current_size", now.snapshotSize+s.logSize(now))
	r.Add("aof_base_size", now.snapshotSize)
}
