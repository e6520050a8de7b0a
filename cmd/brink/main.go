// Command brink runs a Brink node.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/runtime/host"
)

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore) // A second signal ends the process at once.
	if err := command(os.Stdout, os.Stderr).Run(ctx, os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "brink:", err)
		os.Exit(1)
	}
}

func command(stdout, stderr io.Writer) *cli.Command {
	root := &cli.Command{
		Name:  "brink",
		Usage: "a cache runtime for the edge that speaks the Redis protocol",
		Description: "To try it, run `brink serve`, and in another terminal:\n\n" +
			"brink call SET greeting hello\nbrink call GET greeting\n\n" +
			"Any Redis client can connect to redis://127.0.0.1:6379. For an edge of that node:\n\n" +
			"brink serve --port 6380 --http-port 7380 --upstream ws://127.0.0.1:7379 --upstream-token TOKEN\n\n" +
			"`brink help COMMAND` lists a command's flags.",
		Writer:    stdout,
		ErrWriter: stderr,
		Commands: slices.Concat([]*cli.Command{serveCommand(), callCommand(), clusterCommand(), tokenCommand()}, dataCommands(), []*cli.Command{
			scriptCommand(),
			{Name: "version", Usage: "print the version", Action: printVersion},
		}),
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "print the version", Local: true}},
		Action: listCommands,
	}
	explainMistakes(root)
	return root
}

// explainMistakes gives a bad flag one line, in place of the whole help.
func explainMistakes(cmd *cli.Command) {
	if cmd.OnUsageError == nil {
		cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error {
			return fmt.Errorf("%w; `%s --help` lists the flags", err, cmd.FullName())
		}
	}
	for _, sub := range cmd.Commands {
		explainMistakes(sub)
	}
}

func listCommands(ctx context.Context, cmd *cli.Command) error {
	switch {
	case cmd.Args().Present():
		return fmt.Errorf("unknown command %q; `%s help` lists the commands", cmd.Args().First(), cmd.FullName())
	case cmd.Bool("version"):
		return printVersion(ctx, cmd)
	case cmd == cmd.Root():
		return cli.ShowRootCommandHelp(cmd)
	}
	return cli.ShowSubcommandHelp(cmd)
}

func printVersion(_ context.Context, cmd *cli.Command) error {
	_, err := fmt.Fprintf(cmd.Root().Writer, "brink %s %s %s/%s\n", host.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
