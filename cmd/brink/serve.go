package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

func serveCommand() *cli.Command {
	flags := []cli.Flag{&cli.StringFlag{
		Name: "config", Usage: "Read settings from `FILE`, in the syntax of redis.conf.", Sources: cli.EnvVars(settings.ConfigVariable),
	}}
	for _, row := range settings.Table() {
		flags = append(flags, &repeatedFlag{
			Name: row.Name, Aliases: row.Names()[1:], Usage: row.Help, DefaultText: row.Default, Hidden: row.NoEffect,
			Value: value{bare: row.Name == "cluster"},
		})
	}
	return &cli.Command{
		Name:  "serve",
		Usage: "run a node",
		Description: "Each setting is a flag, an environment variable (--http-port is BRINK_HTTP_PORT) or a line of\n" +
			"the config file. A flag overrides a variable, and a variable the file.",
		Flags:        flags,
		OnUsageError: explainUsage,
		Action:       serve,
	}
}

// A repeatedFlag keeps each of its values as it was typed. A slice flag would
// split and trim them, and its help would spell out that it repeats.
type repeatedFlag = cli.FlagBase[value, cli.NoConfig, *value]

type value struct {
	texts []string
	// bare lets the flag stand alone. The parser then gives it "true", and takes a yes or no after it for an argument.
	bare bool
}

func (*value) Create(initial value, into *value, _ cli.NoConfig) cli.Value {
	*into = initial
	return into
}

func (v *value) IsBoolFlag() bool    { return v.bare }
func (*value) ToString(value) string { return "" }
func (v *value) Get() any            { return *v }
func (v *value) String() string      { return strings.Join(v.texts, " ") }

func (v *value) Set(text string) error {
	v.texts = append(v.texts, text)
	return nil
}

func explainUsage(_ context.Context, _ *cli.Command, err error, _ bool) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		if _, cause := settings.Lookup(name); cause != nil {
			return fmt.Errorf("flag --%s: %w", name, cause)
		}
	}
	return err
}

// checkNoValueIsAFlag catches `--token $UNSET --cluster`, which would make "--cluster" the token.
func checkNoValueIsAFlag(cmd *cli.Command) error {
	for _, row := range settings.Table() {
		given, _ := cmd.Value(row.Name).(value)
		for _, text := range given.texts {
			name, _, _ := strings.Cut(text, "=")
			if name, dashed := strings.CutPrefix(name, "--"); dashed {
				if _, err := settings.Lookup(name); err == nil || name == "config" {
					return fmt.Errorf("flag --%s has no value: --%s follows it", row.Name, name)
				}
			}
		}
	}
	return nil
}

func readSettings(cmd *cli.Command) (settings.Settings, error) {
	s := settings.Default()
	if err := checkNoValueIsAFlag(cmd); err != nil {
		return s, err
	}
	rest, alone := cmd.Args().Slice(), "yes"
	if cmd.IsSet("cluster") && len(rest) > 0 && (strings.EqualFold(rest[0], "yes") || strings.EqualFold(rest[0], "no")) {
		rest, alone = rest[1:], rest[0]
	}
	if len(rest) > 0 {
		return s, fmt.Errorf("unexpected argument %q: name a config file with --config, and quote a value that has spaces", rest[0])
	}
	if path := cmd.String("config"); path != "" {
		if err := s.ReadFile(path); err != nil {
			return s, err
		}
	}
	if err := s.ReadEnvironment(os.Environ()); err != nil {
		return s, err
	}
	for _, row := range settings.Table() {
		given, _ := cmd.Value(row.Name).(value)
		for _, text := range given.texts {
			if given.bare && text == "true" {
				text = alone
			}
			if err := row.Set(&s, text); err != nil {
				return s, fmt.Errorf("flag --%s: %w", row.Name, err)
			}
		}
	}
	return s, nil
}

func serve(ctx context.Context, cmd *cli.Command) error {
	s, err := readSettings(cmd)
	if err != nil {
		return err
	}
	log := newLog(cmd.Root().ErrWriter, &s)
	node, err := host.StartWith(s, log, shedStartUp)
	if err != nil {
		return err
	}
	printBanner(cmd.Root().Writer, node, &s)
	ctx, stop := context.WithCancel(ctx)
	var tending sync.WaitGroup
	tending.Go(func() { tendHeap(ctx, node) })
	defer tending.Wait()
	defer stop()
	select {
	case <-ctx.Done():
	case <-node.Stopping():
	}
	node.Retire()
	node.Close()
	log.Info("stopped")
	return node.Err()
}

func newLog(out io.Writer, s *settings.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

func printBanner(out io.Writer, node *host.Node, s *settings.Settings) {
	fmt.Fprintf(out, "Brink %s is ready. %s %s\n", host.Version(), s.Survival(), s.Eviction())
	fmt.Fprintf(out, "  Redis clients  %s\n", node.RedisURL())
	fmt.Fprintf(out, "  WebSocket      %s\n", node.WebSocketURL())
	fmt.Fprintf(out, "  Dashboard      %s\n", node.DashboardURL())
	if s.Token == "" {
		fmt.Fprintf(out, "  Its token      %s (made for this run; --token sets your own)\n", node.Token())
	}
	if member := node.Cluster(); member != nil && member.Status().Cluster == "" {
		fmt.Fprintf(out, "It serves no key until it is in a cluster. With the same --token, run one of:\n"+
			"  brink cluster create --replicas N %[1]s OTHER_URL...\n  brink cluster add --url MEMBER_URL %[1]s\n", member.Status().URL)
	}
}
