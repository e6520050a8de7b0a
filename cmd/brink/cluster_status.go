package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
)

func showStatus(ctx context.Context, cmd *cli.Command, o *operate.Operator) error {
	s, err := o.Survey(ctx)
	if err != nil {
		return err
	}
	printSurvey(cmd.Root().Writer, s)
	if problems := s.Problems(); len(problems) > 0 {
		return fmt.Errorf("the cluster is not healthy:\n  %s", strings.Join(problems, "\n  "))
	}
	say(cmd, "All slots are served, and all replicas are in sync.")
	return nil
}

func printSurvey(out io.Writer, s *operate.Survey) {
	m, table := s.Map, tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tURL\tCLIENTS\tROLE\tSTATE\tLAG\tKEYS\tSLOTS")
	for _, g := range m.Groups {
		for _, n := range m.NodesOf(&g) {
			fmt.Fprintf(table, "%.*s\t%s\t%s\t%s\n", operate.ShortID, n.ID, n.URL, n.Addr, strings.Join(describeNode(s, &g, n), "\t"))
		}
	}
	_ = table.Flush()
	if leader := m.Node(s.Leader()); leader != nil {
		fmt.Fprintf(out, "Raft's leader is %s.\n", leader.URL)
	}
	for _, move := range m.Moves {
		fmt.Fprintf(out, "Slots %s are moving to %s.\n", move.Slots, m.Node(m.Group(move.To).Primary().ID).URL)
	}
}

// describeNode returns a node's role, state, lag in batches of writes, keys and slots.
func describeNode(s *operate.Survey, g *topology.Group, n topology.Node) []string {
	status, answers := s.Heard[n.ID]
	role, state, lag, keys, slots := "replica", "in sync", "-", fmt.Sprint(status.Keys), "-"
	if g.Primary().ID == n.ID {
		count, runs := 0, []string{}
		for _, run := range s.Map.SlotsOf(g.ID) {
			count, runs = count+run.Len(), append(runs, run.String())
		}
		role, state, slots = "primary", "serving", fmt.Sprintf("%d (%s)", count, cmp.Or(strings.Join(runs, " "), "none"))
	} else if primary, heard := s.Heard[g.Primary().ID]; heard && status.Whole {
		lag = fmt.Sprint(primary.Offset - min(status.Offset, primary.Offset))
	}
	if !answers {
		state, keys = "down", "-"
	} else if s.Problem(n) != "" {
		state = "not " + state
	}
	return []string{role, state, lag, keys, slots}
}
