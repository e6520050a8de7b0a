package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/scripts"
	"github.com/brinkcache/brink/scripts/scratch"
)

// scriptSettings are those of a node that bear on a script.
var scriptSettings = []string{"script-timeout", "script-memory", "script-scope"}

func scriptCommand() *cli.Command {
	run := &cli.Command{
		Name: "run", Usage: "run a script on an empty engine, and show each command that it sends",
		ArgsUsage: "FILE [KEY ...] [, ARG ...]", Action: runScript,
		StopOnNthArg: new(1), // Whatever follows the file is for the script.
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "function", Aliases: []string{"f"}, Usage: "Call the function `NAME`, if FILE is a library."},
			&repeatedFlag{Name: "before", Usage: "Run `COMMAND` first, to give the script data. May be repeated."},
		},
	}
	for _, row := range settings.Table() {
		if slices.Contains(scriptSettings, row.Name) {
			run.Flags = append(run.Flags, &cli.StringFlag{Name: row.Name, Usage: row.Help, DefaultText: row.Default})
		}
	}
	return &cli.Command{
		Name: "script", Usage: "check, compile or try a script, without a node", Action: listCommands,
		Commands: []*cli.Command{
			{Name: "check", Usage: "see that a node would load each script, library or module", ArgsUsage: "FILE ...", Action: checkScripts},
			{
				Name: "compile", Usage: "write the WebAssembly that a node compiles Lua to", ArgsUsage: "FILE", Action: compileScript,
				Flags: []cli.Flag{&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "Write to `OUT.wasm`.", Required: true}},
			},
			run,
		},
	}
}

// withScript loads a file, and calls use with it.
func withScript(cmd *cli.Command, path string, use func(*scratch.Pad) error) error {
	if path == "" {
		return fmt.Errorf("name a file: %s %s", cmd.FullName(), cmd.ArgsUsage)
	}
	s := settings.Default()
	for _, name := range scriptSettings {
		if cmd.IsSet(name) {
			if err := s.Set(name, cmd.String(name)); err != nil {
				return err
			}
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	limits := scripts.Limits{Timeout: s.ScriptTimeout, Memory: s.ScriptMemory, WholeNode: s.ScriptScope == engine.ScopeNode}
	log := slog.New(slog.NewTextHandler(cmd.Root().ErrWriter, &slog.HandlerOptions{Level: slog.LevelDebug}))
	pad, err := scratch.Load(path, text, limits, log)
	if err != nil {
		return err
	}
	defer pad.Close()
	return use(pad)
}

func checkScripts(_ context.Context, cmd *cli.Command) (err error) {
	for _, path := range append([]string{cmd.Args().First()}, cmd.Args().Tail()...) {
		err = errors.Join(err, withScript(cmd, path, func(*scratch.Pad) error {
			_, err := fmt.Fprintf(cmd.Root().Writer, "%s: ok\n", path)
			return err
		}))
	}
	return err
}

func compileScript(_ context.Context, cmd *cli.Command) error {
	if cmd.NArg() > 1 {
		return fmt.Errorf("unexpected argument %q: compile takes one file", cmd.Args().Get(1))
	}
	path, output := cmd.Args().First(), cmd.String("output")
	if isSameFile(path, output) {
		return fmt.Errorf("the output would overwrite %s", path)
	}
	return withScript(cmd, path, func(pad *scratch.Pad) error {
		module, err := pad.Compile()
		if err != nil {
			return err
		}
		return os.WriteFile(output, module, 0o666)
	})
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func runScript(_ context.Context, cmd *cli.Command) error {
	keys, args := cmd.Args().Tail(), []string(nil)
	if comma := slices.Index(keys, ","); comma >= 0 {
		keys, args = keys[:comma], keys[comma+1:]
	}
	for _, key := range keys {
		if strings.HasPrefix(key, "--") || key == "-f" {
			return fmt.Errorf("put %s before the file", key)
		}
	}
	return withScript(cmd, cmd.Args().First(), func(pad *scratch.Pad) error {
		before, _ := cmd.Value("before").(value)
		for _, line := range before.texts {
			if err := pad.Prepare(line); err != nil {
				return fmt.Errorf("--before %q: %w", line, err)
			}
		}
		out := &replyPrinter{out: cmd.Root().Writer}
		show := func(command [][]byte) {
			words := make([]string, len(command))
			for i, word := range command {
				words[i] = quoteIfNeeded(string(word))
			}
			fmt.Fprintln(out.out, ">", strings.Join(words, " "))
		}
		if err := pad.Run(cmd.String("function"), keys, args, show, out); err != nil {
			return err
		}
		if out.failed {
			return errors.New("the script replied with an error")
		}
		return nil
	})
}
