package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/runtime/access"
	"github.com/brinkcache/brink/runtime/settings"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:      "token",
		Usage:     "mint a short-lived token with limited rights",
		ArgsUsage: "'RULE...'",
		Description: "The rules are those of ACL SETUSER, about commands, keys, channels and spaces:\n\n" +
			"   brink token --name alice --ttl 10m '~cart:alice:* &news +@read +@write -@dangerous db=0'\n\n" +
			"It is signed with the node's own token, and no node is contacted.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "token", Usage: "The node's own `TOKEN`. BRINK_TOKEN or the config file keeps it out of the process list."},
			&cli.StringFlag{Name: "config", Usage: "Read the node's token from `FILE`.", Sources: cli.EnvVars(settings.ConfigVariable)},
			&cli.StringFlag{Name: "name", Usage: "`NAME` of its bearer, for CLIENT LIST and ACL LOG."},
			&cli.DurationFlag{Name: "ttl", Usage: "How long it is good for, up to 24h.", Value: 15 * time.Minute},
		},
		StopOnNthArg: new(1), // A rule may start with a minus.
		Action:       mint,
	}
}

func mint(_ context.Context, cmd *cli.Command) (err error) {
	s := settings.Default()
	if path := cmd.String("config"); path != "" {
		err = s.ReadFile(path)
	}
	if err = errors.Join(err, s.ReadEnvironment(os.Environ())); err != nil {
		return err
	}
	if cmd.IsSet("token") {
		s.Token = cmd.String("token")
	}
	rules := strings.Join(cmd.Args().Slice(), " ")
	switch {
	case s.Token == "":
		return errors.New("a token is signed with the node's own: give that with BRINK_TOKEN, --config or --token")
	case strings.Contains(" "+rules, " --"):
		return errors.New("flags go before the rules")
	}
	token, err := access.Mint(s.Token, access.Grant{Subject: cmd.String("name"), Rules: rules, Lifetime: cmd.Duration("ttl")}, time.Now())
	if err == nil {
		_, err = fmt.Fprintln(cmd.Root().Writer, token)
	}
	return err
}
