//go:build interop

// Package interop points other people's clients and tools at a node.
package interop

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinkcache/brink/test/peer"
)

// recordedCases is a folder of replies recorded from Valkey, which lies beside the project if at all.
const recordedCases = "../../../shared/cases"

func TestRecordedCases(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(recordedCases, "*.jsonl"))
	if len(files) == 0 {
		t.Skip("no recorded cases in", recordedCases)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Log(run(t, "", "python3", filepath.Join(recordedCases, "replay.py"), startNode(t), file))
		})
	}
}

// startNode returns the port of a new node on 127.0.0.1.
func startNode(t *testing.T) string {
	_, port, _ := net.SplitHostPort(peer.StartNode(t))
	return port
}

// run returns the output of a program, which must succeed.
func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}
