package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/importer"
	"github.com/brinkcache/brink/runtime/store"
)

const localNode = "redis://127.0.0.1:6379"

func dataCommands() []*cli.Command {
	token := func() cli.Flag {
		return &cli.StringFlag{Name: "token", Usage: "The node's `TOKEN`, unless its URL has one.", Sources: cli.EnvVars("BRINK_TOKEN")}
	}
	return []*cli.Command{
		{Name: "backup", Usage: "write a running node's data, as of one moment, to a new file", ArgsUsage: "FILE", Action: withArgument(backup),
			Flags: []cli.Flag{&cli.StringFlag{Name: "from", Value: localNode, Usage: "The node's `URL`."}, token(), authoritiesFlag()}},
		{Name: "restore", Usage: "make a new store of a backup", ArgsUsage: "FILE", Action: withArgument(restore),
			Flags: []cli.Flag{&cli.StringFlag{Name: "dir", Required: true, Usage: "The `DIRECTORY` to make it in.", Sources: cli.EnvVars("BRINK_DIR")}}},
		{Name: "import", Usage: "copy a running Redis or Valkey, or a cluster of them, into a running node or cluster", ArgsUsage: "redis://[USER:PASSWORD@]HOST:PORT[/DATABASE]",
			Action: withArgument(importKeys), Flags: []cli.Flag{
				&cli.StringFlag{Name: "to", Value: localNode, Usage: "The node's `URL`."}, token(), authoritiesFlag(),
				&cli.BoolFlag{Name: "replace", Usage: "Overwrite keys and libraries that the node already has."},
			}},
		{Name: "check", Usage: "verify a store that no node is using", ArgsUsage: "DIRECTORY", Action: withArgument(check),
			Flags: []cli.Flag{&cli.BoolFlag{Name: "repair", Usage: "Keep what is intact of a damaged store, and copies of its files."}}},
	}
}

func withArgument(action func(ctx context.Context, cmd *cli.Command, argument string) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		if cmd.NArg() != 1 || cmd.Args().First() == "" {
			return fmt.Errorf("usage: brink %s [flags] %s", cmd.Name, cmd.ArgsUsage)
		}
		return action(ctx, cmd, cmd.Args().First())
	}
}

func say(cmd *cli.Command, format string, args ...any) {
	fmt.Fprintf(cmd.Root().Writer, format+"\n", args...)
}

// showProgress prints a line at first, and then one a second.
func showProgress(cmd *cli.Command, unit string) func(done, total int64) {
	var shown time.Time
	return func(done, total int64) {
		if time.Since(shown) >= time.Second {
			shown, total = time.Now(), max(done, total)
			fmt.Fprintf(cmd.Root().ErrWriter, "%3d%%  %d of %d %s\n", 100*done/max(1, total), done, total, unit)
		}
	}
}

// patience is how long a server may take over one reply.
const patience = 2 * time.Minute

// parseServer also reports whether the URL names a database. Its errors do not repeat a password.
func parseServer(cmd *cli.Command, address, token string) (options *redis.Options, hasDatabase bool, err error) {
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, false, errors.New("a server's URL is redis://[USER:PASSWORD@]HOST:PORT, with any special character of the password percent-encoded")
	}
	if options, err = redis.ParseURL(address); err != nil {
		return nil, false, fmt.Errorf("%s: %w", parsed.Redacted(), err)
	}
	if trusted, err := host.Trust(cmd.String("tls-ca-cert-file")); err != nil {
		return nil, false, err
	} else if trusted != nil && options.TLSConfig != nil {
		options.TLSConfig.RootCAs = trusted.RootCAs
	}
	if options.TLSConfig != nil {
		options.TLSConfig.ServerName = "" // Each node of a cluster is verified under the name that it is dialled by.
	}
	options.Password = cmp.Or(options.Password, token)
	options.ReadTimeout, options.WriteTimeout = cmp.Or(options.ReadTimeout, patience), cmp.Or(options.WriteTimeout, patience)
	options.MaxRetries, options.DialerRetries = -1, 1 // A command that was sent once must not be sent again.
	return options, len(parsed.Path) > 1, nil
}

func backup(ctx context.Context, cmd *cli.Command, path string) error {
	options, _, err := parseServer(cmd, cmd.String("from"), cmd.String("token"))
	if err != nil {
		return err
	}
	node := redis.NewClient(options)
	defer node.Close()
	keys, err := store.Backup(ctx, node, path, showProgress(cmd, "keys"))
	if err != nil {
		return fmt.Errorf("no backup was made of %s: %w", options.Addr, err)
	}
	say(cmd, "Backed up %d keys to %s.", keys, path)
	if node.ClusterMyID(ctx).Err() == nil {
		say(cmd, "The node is one of a cluster, so the file has only its group's slots. Back up a node of each other group too.")
	}
	return nil
}

func restore(_ context.Context, cmd *cli.Command, path string) error {
	dir := disk.OS(cmd.String("dir"))
	unlock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := store.Restore(path, dir, showProgress(cmd, "bytes")); err != nil {
		return err
	}
	say(cmd, "Restored %s. Serve it with: brink serve --dir %s", path, dir)
	return nil
}

func importKeys(ctx context.Context, cmd *cli.Command, source string) error {
	from, oneDatabase, err := parseServer(cmd, source, "")
	if err != nil {
		return err
	}
	to, hasSpace, err := parseServer(cmd, cmd.String("to"), cmd.String("token"))
	if err != nil {
		return err
	}
	if !hasSpace {
		to.DB = from.DB
	} else if !oneDatabase {
		return errors.New("--to names a space, so the source's URL must name the database to put there, as in redis://HOST:PORT/0")
	}
	totals, err := importer.Run(ctx, importer.Options{
		From: from, To: to, OneDatabase: oneDatabase, Replace: cmd.Bool("replace"), Progress: showProgress(cmd, "keys"),
		Omitted: func(what string, why error) { say(cmd, "Not copied: %s: %v", what, why) },
	})
	if err == nil || totals.Keys > 0 {
		say(cmd, "Copied %d keys and %d libraries.", totals.Keys, totals.Libraries)
	}
	if err == nil && totals.Omitted > 0 {
		err = fmt.Errorf("the import is incomplete: see the %d lines that start with \"Not copied\"", totals.Omitted)
	}
	return err
}

func check(_ context.Context, cmd *cli.Command, path string) error {
	dir := disk.OS(path)
	if _, err := dir.List(); err != nil { // Lock would make it.
		return err
	}
	unlock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	found, err := store.Check(dir, cmd.Bool("repair"), showProgress(cmd, "bytes"))
	if err != nil {
		return err
	}
	say(cmd, "Read %s.", strings.Join(found.Files, ", "))
	if len(found.Damage) == 0 {
		if tail := found.Tail; tail.Bytes > 0 {
			say(cmd, "%s has a torn tail of %d bytes at offset %d. It was never durable, and the next start drops it.", tail.Path, tail.Bytes, tail.Offset)
		}
		say(cmd, "The store is sound, and has %d keys.", found.Keys)
		return nil
	}
	for _, damage := range found.Damage {
		say(cmd, "%v.", damage)
	}
	say(cmd, "A repair keeps %d keys: what is intact of the snapshot, and the log up to its first damage.", found.Keys)
	say(cmd, "It loses what the damaged records held, and the %d intact records of the log that come after.", found.LeftOut)
	if len(found.Originals) == 0 {
		return fmt.Errorf("the store is damaged, and nothing was changed: restore a backup, or run `brink check --repair %s`", path)
	}
	say(cmd, "Repaired. The files as they were are %s.", strings.Join(found.Originals, ", "))
	return nil
}
