package scripts_test

import (
	"crypto/sha1"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestCallsDoNotRepeatALibrarysMainChunk(t *testing.T) {
	n := newNode(t, generous)
	n.on(n.Client, "function load "+strconv.Quote(`#!lua name=once
		redis.log(redis.LOG_WARNING, 'main chunk')
		redis.register_function('f', function() return 7 end)`))
	for range 5 {
		if got := n.on(n.Client, "fcall f 0"); got != "7" {
			t.Fatalf("got %s", got)
		}
	}
	if runs := strings.Count(n.log.String(), "main chunk"); runs != 2 {
		t.Errorf("the main chunk ran %d times, want once to load and once for the worker", runs)
	}
}

func TestARecentDigestGoesWithItsScript(t *testing.T) {
	evalSHA := fmt.Sprintf("evalsha %x 0", sha1.Sum([]byte("return 7")))
	for name, forget := range map[string]func(n *node){
		"flushed": func(n *node) { n.on(n.Client, "script flush") },
		"evicted": func(n *node) {
			for i := 0; n.service.Figures().EvictedScripts == 0; i++ {
				n.on(n.Client, eval(fmt.Sprint("return -", i)))
			}
		},
	} {
		n := newNode(t, generous)
		n.on(n.Client, eval("return 7"))
		if got := n.on(n.Client, evalSHA); got != "7" {
			t.Fatalf("got %s", got)
		}
		forget(n)
		if got := n.on(n.Client, evalSHA); !strings.Contains(got, "NOSCRIPT") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
