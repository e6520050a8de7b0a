package scripts

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"log/slog"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// The version of Redis whose scripts Brink runs.
const (
	redisVersion       = "7.4.0"
	redisVersionNumber = 0x07_04_00
)

// maxLogBytes bounds what one call of redis.log writes.
const maxLogBytes = 1024

// logLevels are those of LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE and LOG_WARNING.
var logLevels = []slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

// replicateAll is REPL_ALL.
const replicateAll = 3

// redisLibraries returns the library that scripts know as both redis and server.
func (s *Service) redisLibraries() []lua.Library {
	redis := lua.Library{
		Name: "redis",
		Functions: map[string]lua.Function{
			"call":               callCommand,
			"pcall":              tryCommand,
			"setresp":            setResp,
			"error_reply":        errorReply,
			"status_reply":       statusReply,
			"sha1hex":            sha1Hex,
			"log":                s.log,
			"acl_check_cmd":      s.checkCommand,
			"register_function":  registerFunction,
			"set_repl":           setReplication,
			"replicate_commands": func(state *lua.State) int { return state.Return(lua.True) },
			"breakpoint":         func(state *lua.State) int { return state.Return(lua.False) },
			"debug":              func(*lua.State) int { return 0 },
		},
		Postponable: []string{"call"},
		OneResult:   []string{"call", "pcall", "error_reply", "status_reply", "sha1hex"},
		Values: map[string]lua.Value{
			"LOG_DEBUG": lua.Int(0), "LOG_VERBOSE": lua.Int(1), "LOG_NOTICE": lua.Int(2), "LOG_WARNING": lua.Int(3),
			"REPL_NONE": lua.Int(0), "REPL_AOF": lua.Int(1), "REPL_SLAVE": lua.Int(2), "REPL_REPLICA": lua.Int(2),
			"REPL_ALL": lua.Int(replicateAll), "REDIS_VERSION_NUM": lua.Int(redisVersionNumber),
		},
		Strings: map[string]string{"REDIS_VERSION": redisVersion, "SERVER_NAME": "brink"},
	}
	server := redis
	server.Name = "server"
	return []lua.Library{redis, server}
}

// fail raises an error as a command would, with no position in its text.
func (w *worker) fail(message string) { w.Raise(w.errorTable("ERR " + message)) }

func setResp(state *lua.State) int {
	w := runningWorker(state, "setresp")
	if w.NumArgs() != 1 {
		w.fail("server.setresp() requires one argument.")
	}
	version, _ := w.ToNumber(w.Arg(1))
	if number.Signed(version) != 2 && number.Signed(version) != 3 {
		w.fail("RESP version must be 2 or 3.")
	}
	w.resp3 = number.Signed(version) == 3
	return 0
}

const wrongArguments = "ERR wrong number or type of arguments"

func errorReply(state *lua.State) int {
	w := workerOf(state)
	if w.NumArgs() != 1 || !w.Arg(1).IsString() {
		return w.Return(w.errorTable(wrongArguments))
	}
	w.Charge(len(w.Bytes(w.Arg(1))))
	message := strings.TrimPrefix(string(w.Bytes(w.Arg(1))), "-")
	if !strings.Contains(message, " ") { // The first word would be taken for a code.
		message = "ERR " + message
	}
	return w.Return(w.errorTable(strings.Trim(message, "\r\n")))
}

func statusReply(state *lua.State) int {
	w := workerOf(state)
	if w.NumArgs() != 1 || !w.Arg(1).IsString() {
		return w.Return(w.errorTable(wrongArguments))
	}
	return w.Return(w.wrap(nameOk, w.Arg(1)))
}

func sha1Hex(state *lua.State) int {
	w := workerOf(state)
	if w.NumArgs() != 1 {
		w.fail("wrong number of arguments")
	}
	var text []byte
	if v, ok := w.ToString(w.Arg(1)); ok {
		text = w.Bytes(v)
	}
	w.Charge(len(text))
	sum := sha1.Sum(text)
	digest, digits := w.AllocString(hex.EncodedLen(sha1.Size))
	hex.Encode(digits, sum[:])
	return w.Return(digest)
}

func (s *Service) log(state *lua.State) int {
	w := workerOf(state)
	if w.NumArgs() < 2 {
		w.fail("server.log() requires two arguments or more.")
	}
	given, ok := w.ToNumber(w.Arg(1))
	if !ok {
		w.fail("First argument must be a number (log level).")
	}
	level := number.Signed(given)
	if level < 0 || level >= int64(len(logLevels)) {
		w.fail("Invalid log level.")
	}
	if !s.logger.Enabled(context.Background(), logLevels[level]) {
		return 0
	}
	var words [][]byte
	for i, room := 2, maxLogBytes; i <= w.NumArgs() && room > 0; i++ {
		if v, ok := w.ToString(w.Arg(i)); ok {
			word := w.Bytes(v)
			words = append(words, word[:min(len(word), room)])
			room -= len(word) + 1
		}
	}
	const logFuel = 10_000
	w.Charge(logFuel)
	s.logger.Log(context.Background(), logLevels[level], "script logged", "text", string(bytes.Join(words, []byte(" "))))
	return 0
}

// checkCommand implements redis.acl_check_cmd.
func (s *Service) checkCommand(state *lua.State) int {
	w := runningWorker(state, "acl_check_cmd")
	if _, err := w.takeArguments(); err != nil {
		w.Raise(w.errorTable(engine.Message(err)))
	}
	args := w.call.Args
	spec, err := s.engine.Commands().Resolve(args)
	switch {
	case spec == nil:
		w.fail("Invalid command passed to server.acl_check_cmd()")
	case err != nil:
		w.fail("Wrong number of args for server.acl_check_cmd()")
	case w.run.tx.Client().Permit(&engine.Call{Spec: spec, Args: args}) != nil:
		return w.Return(lua.False)
	}
	return w.Return(lua.True)
}

// setReplication implements redis.set_repl, which changes nothing: a write that
// was left out of the log would leave stale copies on other nodes.
func setReplication(state *lua.State) int {
	w := runningWorker(state, "set_repl")
	if w.NumArgs() != 1 {
		w.fail("server.set_repl() requires one argument.")
	}
	if targets, _ := w.ToNumber(w.Arg(1)); number.Signed(targets)&^replicateAll != 0 {
		w.fail("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}
