package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/mesh"
)

func clusterCommand() *cli.Command {
	return &cli.Command{
		Name:  "cluster",
		Usage: "create and change a cluster",
		Description: "Start each node with `brink serve --cluster --token TOKEN`, and then:\n\n" +
			"brink cluster create --replicas 1 --token TOKEN ws://a:7379 ws://b:7379 ws://c:7379 ws://d:7379\n\n" +
			"A command that was interrupted can be run again.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "token", Sources: cli.EnvVars("BRINK_TOKEN"), Usage: "The nodes' `TOKEN`."},
			authoritiesFlag(),
		},
		Action: listCommands,
		Commands: []*cli.Command{
			{
				Name: "create", Usage: "make a cluster of empty nodes", ArgsUsage: "URL...",
				Flags:  []cli.Flag{&cli.IntFlag{Name: "replicas", Usage: "Give each primary `N` replicas."}},
				Action: operating(createCluster),
			},
		},
	}
}

// operating gives an action its operator.
func operating(action func(context.Context, *cli.Command, *operate.Operator) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		token := cmd.String("token")
		if token == "" {
			return errors.New("give the nodes' token, with --token or BRINK_TOKEN")
		}
		secure, err := trust(cmd.String("tls-ca-cert-file"))
		if err != nil {
			return err
		}
		client := mesh.NewClient("", func() string { return token }, secure)
		defer client.Close()
		return action(ctx, cmd, &operate.Operator{Client: client, Progress: func(line string) { fmt.Fprintln(cmd.Root().ErrWriter, line) }})
	}
}

func createCluster(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	if o.URLs = cmd.Args().Slice(); len(o.URLs) == 0 {
		return errors.New("name the nodes, as in: brink cluster create ws://a:7379 ws://b:7379 ws://c:7379")
	}
	_, err := o.Create(ctx, cmd.Int("replicas"))
	return err
}
