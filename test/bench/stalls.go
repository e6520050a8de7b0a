//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"
)

// A stall is work that may hold up another client. The steps run in order, on one server.
type stall struct {
	name    string
	prepare func(c *client)
	work    func(c *client)
	// ownShard says that the work may delay its own shard, which the other client then avoids.
	ownShard bool
}

func command(line string) func(*client) { return func(c *client) { c.do(line) } }

func filling(command string, perKey, count int) func(*client) {
	return func(c *client) { shape{command: command, perKey: perKey}.fill(c, 0, count) }
}

func stallTable() table {
	const keys = 5 * million
	hugeSet := filling("sadd huge member:N", 0, million)
	return table{"| Another client's worst wait, ms | Brink | Valkey | Ratio | Target |\n|---|--:|--:|--:|--:|", []trial{
		{"stalls with no work", stalls(stall{name: "No work, for two seconds", work: func(*client) { time.Sleep(2*time.Second - settling) }})},
		{"stalls with 5 million keys", stalls(
			stall{name: "Growing to 5 million keys", work: filling("set KEY 42", 1, keys)},
			stall{name: "KEYS with few matches", work: command("keys *99999")},
			stall{name: "KEYS *", work: command("keys *")},
			stall{name: "FLUSHALL", work: command("flushall")},
		)},
		{"stalls with a huge key", stalls(
			stall{name: "SMEMBERS of a million", prepare: hugeSet, work: command("smembers huge"), ownShard: true},
			stall{name: "DEL of a million members", work: command("del huge")},
			stall{name: "UNLINK of a million members", prepare: hugeSet, work: command("unlink huge")},
			stall{name: "HGETALL of a million", prepare: filling("hset huge field:N 42", 0, million), work: command("hgetall huge"), ownShard: true},
			stall{name: "GET of 64 MB", prepare: func(c *client) { c.do("del huge"); c.do("setrange huge 67108863 x") }, work: command("get huge"), ownShard: true},
		)},
		{"stalls with deadlines", stalls(
			expiring("A million keys falling due at once", "set KEY 42 pxat %d", 1),
			expiring("A million fields of a hash falling due at once", "hsetex KEY pxat %d fields 1 field:N 42", 0),
		)},
	}}
}

// expiring fills a server with what all falls due at one moment, and waits until it is gone.
func expiring(name, format string, perKey int) stall {
	var due time.Time
	return stall{name: name, prepare: func(c *client) {
		due = time.Now().Add(2500 * time.Millisecond)
		c.do("hset key:000000000000 lasting 1")
		filling(fmt.Sprintf(format, due.UnixMilli()), perKey, million)(c)
		time.Sleep(time.Until(due) - 50*time.Millisecond)
	}, work: func(c *client) {
		for before := -1; c.err == nil; time.Sleep(settling / 2) {
			used := c.info("used_memory") / megabyte
			if time.Since(due) > settling && used == before {
				return
			}
			before = used
		}
	}}
}

func stalls(steps ...stall) func(options, string) error {
	return func(o options, _ string) (err error) {
		if err := runOn(loadCore); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, runOn(serverCore+","+loadCore)) }()
		waits := make([][]float64, len(steps))
		for _, name := range []string{"brink", "valkey"} {
			err := withServer(o, name, func(s subject) error {
				for i, step := range steps {
					wait, err := step.worstWait(s)
					if err != nil {
						return err
					}
					waits[i] = append(waits[i], milliseconds(wait))
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		for i, wait := range waits {
			fmt.Printf("| %s | %.1f | %.1f | %.1fx | 5 ms%s |\n", steps[i].name, wait[0], wait[1], wait[1]/wait[0], verdict(wait[0] < 5))
		}
		return nil
	}
}

// worstWait reads keys of every shard from a second connection, during the work and its aftermath.
func (st stall) worstWait(s subject) (worst time.Duration, err error) {
	if st.prepare != nil {
		st.prepare(s.client)
	}
	other, err := s.dialProbe()
	if err != nil {
		return 0, err
	}
	defer other.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		st.work(s.client)
		time.Sleep(settling)
	}()
	for n := 0; ; n++ {
		select {
		case <-done:
			return worst, nil
		default:
		}
		wait, err := other.wait(fmt.Sprint("other:", n%st.otherKeys()))
		if err != nil {
			<-done
			return 0, err
		}
		worst = max(worst, wait)
		time.Sleep(100 * time.Microsecond)
	}
}

func (st stall) otherKeys() int {
	if st.ownShard {
		return 1
	}
	return 1024
}
