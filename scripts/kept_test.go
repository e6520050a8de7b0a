package scripts_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestLoadedCodeIsBounded(t *testing.T) {
	padding := strings.Repeat(" ", 1_000_000)
	for kind, template := range map[string]string{
		"script":   `script load "return %[1]d%[2]s"`,
		"function": `function load "#!lua name=l%[1]d\nredis.register_function('f%[1]d', function() end)%[2]s"`,
	} {
		n := newNode(t, small)
		load := func(i int) string { return n.on(n.Client, fmt.Sprintf(template, i, padding)) }
		for i := range 67 {
			if reply := load(i); reply[0] == '-' {
				t.Fatalf("%s %d: %s", kind, i, reply)
			}
		}
		expectPrefix(t, load(67), "-OOM")
		n.on(n.Client, kind+" flush")
		expectPrefix(t, load(67), `"`)
	}
}

func TestAScriptThatGrowsFarBeyondTheLimitIsUndone(t *testing.T) {
	n, _ := newFullNode(t)
	expectPrefix(t, n.on(n.Client, eval("redis.call('SET', '{k}', 1) redis.pcall('SETRANGE', '{k}2', 5e8, 'x')", "{k}")), "-OOM")
	expectPrefix(t, n.on(n.Client, "dbsize"), "0")
}
