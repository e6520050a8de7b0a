package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/brinkcache/brink/edge/command"
)

const (
	// The tag puts both streams in one slot, so that one script can use them.
	stream, setAside = "{jobs}", "{jobs}:failed"
	group            = "workers"
	maxAttempts      = 3
)

// takeOverdue claims one job that has gone unacknowledged for too long. Those
// that have had all their attempts move to the other stream, in the same step.
var takeOverdue = command.NewScript(`
local group, worker, idle, attempts = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
for _, pending in ipairs(redis.call('XPENDING', KEYS[1], group, 'IDLE', idle, '-', '+', 100)) do
  local id, deliveries = pending[1], pending[4]
  local job = redis.call('XCLAIM', KEYS[1], group, worker, idle, id)[1]
  if job and deliveries < attempts then
    return job
  elseif job then
    redis.call('XADD', KEYS[2], '*', unpack(job[2]))
    redis.call('XACK', KEYS[1], group, id)
  end
end`)

type worker struct {
	node command.Runner
	name string
	// retryAfter must be longer than any job takes.
	retryAfter time.Duration
	handle     func(fields []string) error
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := w.step(ctx)
		if command.Code(err) == "NOGROUP" {
			err = w.node.Do(ctx, "XGROUP", "CREATE", stream, group, 0, "MKSTREAM").Err()
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, command.ErrNull) {
			log.Print(err)
			time.Sleep(w.retryAfter / 10)
		}
	}
}

// step runs one job. It returns command.ErrNull if none came.
func (w *worker) step(ctx context.Context) error {
	job, err := takeOverdue.Run(ctx, w.node, []string{stream, setAside}, group, w.name, w.retryAfter.Milliseconds(), maxAttempts).List()
	if errors.Is(err, command.ErrNull) {
		job, err = w.takeNew(ctx)
	}
	if err != nil {
		return err
	}
	id, _ := job[0].Text()
	fields, _ := job[1].Texts()
	if err := w.handle(fields); err != nil {
		log.Printf("job %s has failed: %v", id, err)
		return nil
	}
	return w.node.Do(context.WithoutCancel(ctx), "XACK", stream, group, id).Err()
}

func (w *worker) takeNew(ctx context.Context) ([]command.Value, error) {
	streams, err := w.node.Do(ctx, "XREADGROUP", "GROUP", group, w.name, "COUNT", 1, "BLOCK", w.retryAfter.Milliseconds(), "STREAMS", stream, ">").Map()
	if err != nil {
		return nil, err
	}
	jobs, err := streams[stream].List()
	if err != nil {
		return nil, err
	}
	return jobs[0].List()
}
