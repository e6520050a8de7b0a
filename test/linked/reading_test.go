package linked

import (
	"context"
	"strings"
	"testing"
)

func TestSocketIsServedWhileItsCommandRunsLong(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "script-timeout 1m")
	s, other := owner.open("brink.v1"), owner.connect()
	s.send(`['follow',1,'s','0']`)
	s.expect(`['ok',1,null]`)
	s.send(`['call',2,['eval','while true do end',0]]`)
	other.do("xadd s 1-1 f v")
	s.expect(`['entry',1,'1-1'...`)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	pong := make(chan error)
	go func() {
		err := s.ws.Ping(ctx)
		for err == nil && owner.Do(ctx, "SCRIPT", "KILL").Err() != nil {
			err = ctx.Err()
		}
		pong <- err
	}()
	s.send(`['call',3,['ping']]`)
	s.expect(`['err',2,...`, `['ok',3,'PONG']`)
	must(0, <-pong)(t)
	s.expectQuiet()
}

func TestWatchedCommandOutlivesItsMessage(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	s := owner.open("brink.v1")
	s.send(`['watch',1,['get','watched']]`)
	s.expect(`['ok',1,null]`, `['value',1,null]`)
	s.send(`['call',2,['set','watched','` + strings.Repeat("x", 8) + `']]`)
	if got := s.read() + s.read(); !strings.Contains(got, `['value',1,'xxxxxxxx']`) {
		t.Errorf("got %s", got)
	}
}
