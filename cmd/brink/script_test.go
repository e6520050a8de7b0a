package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// script runs "brink script" in a folder whose a.lua has the given text, and returns its output and then its error.
func script(t *testing.T, text string, args ...string) string {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.lua", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := command(&out, &out).Run(t.Context(), append([]string{"brink", "script"}, args...)); err != nil {
		fmt.Fprint(&out, "! ", err)
	}
	return out.String()
}

const counterLibrary = "#!lua name=lib\nredis.register_function('f', function(keys, args)\n  return redis.call('INCRBY', keys[1], args[1])\nend)\n"

func TestScriptTools(t *testing.T) {
	for _, c := range []struct{ text, args, want string }{
		{"error('not run')", "check a.lua", "a.lua: ok\n"},
		{counterLibrary, "check a.lua a.lua", "a.lua: ok\na.lua: ok\n"},
		{"local a\nreturn a +* 1\n", "check a.lua", "! a.lua:2: unexpected symbol near '*'\n    2 | return a +* 1"},
		{"\ufeff#!lua flags=fast\r\nreturn 1", "check a.lua", "! a.lua:1: Unexpected flag in script shebang: fast\n    1 | #!lua flags=fast"},
		{"#!lua name=l\r\rredis.register_function('f')", "check a.lua", "! a.lua:3: calling server.register_function with a single argument " +
			"is only applicable to Lua table (representing named arguments).\n    3 | redis.register_function('f')"},
		{"\xff\xfer\x00", "check a.lua", "! a.lua is in UTF-16, which a node does not read: save it as UTF-8"},
		{"\x00asm\x01\x00\x00\x00", "check a.lua", "! a.lua: Error loading WebAssembly module: it has no memory"},
		{"", "check", "! name a file: brink script check FILE ..."},
		{"", "lint", "! unknown command \"lint\"; `brink script help` lists the commands"},
		{"return 1", "compile a.lua -o ./a.lua", "! the output would overwrite a.lua"},

		{counterLibrary, "run -f f a.lua n , -2", "> INCRBY n -2\n(integer) -2\n"},
		{counterLibrary, "run -f f a.lua n , x", "> INCRBY n x\n! a.lua:3: value is not an integer or out of range\n    3 |   return redis.call('INCRBY', keys[1], args[1])"},
		{counterLibrary, "run a.lua -f f", "! put -f before the file"},
		{counterLibrary, "run a.lua", "! a.lua is a library: name one of its functions with --function"},
		{"return {1, {'a', {}, {ok = 'b'}}, false}", "run a.lua", "1) (integer) 1\n2) 1) \"a\"\n   2) (empty array)\n   3) b\n3) (nil)\n"},
		{"return {err = 'NO way'}", "run a.lua", "(error) NO way\n! the script replied with an error"},
		{"local t\r\nreturn t.x", "run a.lua", "! a.lua:2: attempt to index local 't' (a nil value)\n    2 | return t.x"},
		{"error('\\27[2J')", "run a.lua", "! a.lua:1: \ufffd[2J\n    1 | error('\\27[2J')"},
		{"while true do end", "run --script-timeout 10ms a.lua", "! a.lua: Script ran past script-timeout (10ms), and was stopped. Its writes were undone"},
		{"return redis.call('DBSIZE')", "run --script-scope node a.lua", "> DBSIZE\n(integer) 0\n"},
	} {
		if got := script(t, c.text, strings.Fields(c.args)...); got != c.want {
			t.Errorf("%s of %q\n got %s\nwant %s", c.args, c.text, got, c.want)
		}
	}
}

func TestRunTakesArgumentsAsTheyAre(t *testing.T) {
	got := script(t, "return redis.call('RPUSH', KEYS[1], unpack(ARGV))", "run", "--before", `RPUSH k "a, b"`, "a.lua", "k", ",", "", " x\n", ",", "help", "-x")
	if want := `> RPUSH k "" " x\n" , help -x` + "\n(integer) 6\n"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestCompileWritesAModule(t *testing.T) {
	got := script(t, counterLibrary, "compile", "a.lua", "-o", "a.wasm")
	if module, err := os.ReadFile("a.wasm"); got != "" || !strings.HasPrefix(string(module), "\x00asm") {
		t.Errorf("got %q, %.20q, %v", got, module, err)
	}
}
