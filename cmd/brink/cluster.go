package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
)

func clusterCommand() *cli.Command {
	through := func(more ...cli.Flag) []cli.Flag {
		return append(more, &cli.StringSliceFlag{Name: "url", Value: []string{"ws://127.0.0.1:7379"}, Usage: "The `URL` of any node of the cluster, or of several."})
	}
	dryRun := func() cli.Flag { return &cli.BoolFlag{Name: "dry-run", Usage: "List the moves, and make none."} }
	return &cli.Command{
		Name:  "cluster",
		Usage: "create and change a cluster",
		Description: "Start each node with `brink serve --cluster --token TOKEN`, and then:\n\n" +
			"brink cluster create --token TOKEN ws://a:7379 ws://b:7379 ws://c:7379\n\n" +
			"A NODE is named by its URL or its ID, as status shows them. A command that was interrupted can be run again.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "token", Sources: cli.EnvVars("BRINK_TOKEN"), Usage: "The nodes' `TOKEN`."},
			authoritiesFlag(),
		},
		Action: listCommands,
		Commands: []*cli.Command{
			{Name: "create", Usage: "make a cluster of empty nodes", ArgsUsage: "URL...", Action: operating(createCluster),
				Flags: []cli.Flag{&cli.IntFlag{Name: "replicas", Usage: "Give each primary `N` replicas."}}},
			{Name: "status", Usage: "show the nodes, and exit with 1 if anything is wrong", Action: operating(showStatus), Flags: through()},
			{Name: "add", Usage: "bring in an empty node, as a primary without slots or as a replica", ArgsUsage: "URL", Action: operating(addNode),
				Flags: through(&cli.StringFlag{Name: "replica-of", Usage: "Make it a replica in the group of this `NODE`."})},
			{Name: "remove", Usage: "take out a node, once others have its slots", ArgsUsage: "NODE", Action: operating(removeNode), Flags: through()},
			{Name: "rebalance", Usage: "move slots until the primaries are even", Action: operating(rebalance),
				Flags: through(dryRun(), &cli.StringFlag{Name: "by", Value: string(operate.BySlots), Usage: "The `MEASURE`: slots, keys, or load in the last ten seconds."})},
			{Name: "move", Usage: "give some slots to the group of a node", ArgsUsage: "FIRST[-LAST] NODE", Action: operating(moveSlots), Flags: through(dryRun())},
			{Name: "failover", Usage: "make a replica its group's primary", ArgsUsage: "NODE", Action: operating(failOver),
				Flags: through(&cli.BoolFlag{Name: "force", Usage: "When all in-sync copies of the node's group are gone, promote its fullest, and lose the writes that it lacks."})},
		},
	}
}

// operating gives an action its operator, and the arguments that its usage names.
func operating(action func(context.Context, *cli.Command, *operate.Operator) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		token, wanted := cmd.String("token"), len(strings.Fields(cmd.ArgsUsage))
		if cmd.NArg() < wanted || cmd.NArg() > wanted && !strings.HasSuffix(cmd.ArgsUsage, "...") || slices.Contains(cmd.Args().Slice(), "") {
			return fmt.Errorf("usage: %s [flags] %s\n`%[1]s --help` lists the flags", cmd.FullName(), cmd.ArgsUsage)
		} else if token == "" {
			return errors.New("give the nodes' token, with --token or BRINK_TOKEN")
		}
		secure, err := host.Trust(cmd.String("tls-ca-cert-file"))
		if err != nil {
			return err
		}
		client := mesh.NewClient("", func() string { return token }, secure)
		defer client.Close()
		progress := func(line string) { fmt.Fprintln(cmd.Root().ErrWriter, line) }
		return action(ctx, cmd, &operate.Operator{Client: client, URLs: cmd.StringSlice("url"), Progress: progress})
	}
}

func createCluster(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	o.URLs = cmd.Args().Slice()
	m, err := o.Create(ctx, cmd.Int("replicas"))
	if err != nil {
		return err
	}
	s, err := o.Survey(ctx)
	if err == nil {
		printSurvey(cmd.Root().Writer, s)
		say(cmd, "The cluster is ready. Point a Redis client in cluster mode at %s.", m.Nodes[0].Addr)
	}
	return err
}

func addNode(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	url, sibling := cmd.Args().First(), cmd.String("replica-of")
	if sibling == "" && cmd.IsSet("replica-of") {
		return errors.New("--replica-of needs a NODE")
	}
	if err := o.Add(ctx, url, sibling); err != nil {
		return err
	}
	if sibling != "" {
		say(cmd, "%s is a replica, and in sync.", url)
	} else {
		say(cmd, "%s is a primary. `brink cluster rebalance` gives it slots.", url)
	}
	return nil
}

func removeNode(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	err := o.Remove(ctx, cmd.Args().First())
	if err == nil {
		say(cmd, "%s has left the cluster, and can be stopped.", cmd.Args().First())
	}
	return err
}

func failOver(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	promote := o.FailOver
	if cmd.Bool("force") {
		promote = o.Salvage
	}
	err := promote(ctx, cmd.Args().First())
	if err == nil {
		say(cmd, "The group's new primary serves its slots.")
	}
	return err
}

func rebalance(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	steps, err := o.PlanRebalance(ctx, operate.Measure(cmd.String("by")))
	if err != nil {
		return err
	}
	return take(ctx, cmd, o, steps)
}

func moveSlots(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	start, end, isRange := strings.Cut(cmd.Args().First(), "-")
	if !isRange {
		end = start
	}
	first, badFirst := strconv.ParseUint(start, 10, 16)
	last, badLast := strconv.ParseUint(end, 10, 16)
	if cmp.Or(badFirst, badLast) != nil || first > last || last >= engine.Slots {
		return fmt.Errorf("%q is neither a slot nor a range of them, within 0-%d", cmd.Args().First(), engine.Slots-1)
	}
	steps, err := o.PlanMove(ctx, topology.Slots{First: engine.Slot(first), End: engine.Slot(last + 1)}, cmd.Args().Get(1))
	if err != nil {
		return err
	}
	return take(ctx, cmd, o, steps)
}

func take(ctx context.Context, cmd *cli.Command, o *operate.Operator, steps []operate.Step) error {
	slots, keys := 0, 0
	for _, step := range steps {
		slots, keys = slots+step.Len(), keys+step.Keys
	}
	switch {
	case len(steps) == 0:
		say(cmd, "No slot needs to move.")
	case cmd.Bool("dry-run"):
		for _, step := range steps {
			say(cmd, "Would move %s.", step)
		}
	default:
		if err := o.Take(ctx, steps); err != nil {
			return err
		}
		say(cmd, "Moved %d slots, which had %d keys.", slots, keys)
	}
	return nil
}
