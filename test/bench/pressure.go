//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// A table is a set of figures about a node that is full, hot or busy.
type table struct {
	header string
	trials []trial
}

// A trial prints one or more lines of its table.
type trial struct {
	name string
	run  func(o options, name string) error
}

func runTables(o options) error {
	// This program is itself the load from here on.
	if output, err := exec.Command("taskset", "-a", "-p", "-c", loadCore, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s", err, output)
	}
	for _, t := range []table{sizeTable(), limitTable(), hitRateTable(o.traces), stallTable(), scaleTable(), growthTable(), persistenceTable(), clusterTable()} {
		t.trials = slices.DeleteFunc(t.trials, func(tr trial) bool { return !o.only.MatchString(tr.name) })
		if len(t.trials) > 0 {
			fmt.Print("\n", t.header, "\n")
		}
		for _, tr := range t.trials {
			if err := tr.run(o, tr.name); err != nil {
				return fmt.Errorf("%s: %w", tr.name, err)
			}
		}
	}
	return sweep(o)
}

func verdict(met bool) string {
	if met {
		return ""
	}
	return ", missed"
}
