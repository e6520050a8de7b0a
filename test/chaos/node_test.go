//go:build unix

package chaos_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
)

const (
	token = "chaos-token"
	// settingsVariable makes the test's binary run a node.
	settingsVariable = "CHAOS_NODE_SETTINGS"
)

func TestMain(m *testing.M) {
	if text, isNode := os.LookupEnv(settingsVariable); !isNode {
		m.Run()
	} else if err := serve(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A run is what a node's process says once it serves.
type run struct{ ID, RESP, HTTP string }

func serve(text string) error {
	var named host.Settings
	if err := json.Unmarshal([]byte(text), &named); err != nil {
		return err
	}
	node, err := host.Embed(named, slog.New(slog.NewTextHandler(os.Stderr, nil)).With("node", named["advertise-resp"]))
	if err != nil {
		return err
	}
	started := run{RESP: node.Addr(), HTTP: node.HTTPAddr()}
	if named["cluster"] != "" {
		started.ID = node.Cluster().ID()
	}
	if err := json.NewEncoder(os.Stdout).Encode(started); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin) // It ends with the test's process, however that ends.
	return err
}

// A node is a store, or an edge, in a process of its own.
type node struct {
	t *testing.T
	// name is the address that it gives to clients. They look up where it really is, which changes at each start.
	name, url, dir string
	settings       host.Settings
	process        *exec.Cmd
	current        atomic.Pointer[run]
}

func (n *node) now() run {
	if r := n.current.Load(); r != nil {
		return *r
	}
	return run{}
}

func (n *node) start() {
	n.settings["port"], n.settings["http-port"], n.settings["token"] = "0", "0", token
	named, _ := json.Marshal(n.settings)
	n.process = exec.Command(os.Args[0])
	n.process.Env, n.process.Stderr = append(os.Environ(), settingsVariable+"="+string(named)), n.t.Output()
	_, _ = n.process.StdinPipe()
	output, _ := n.process.StdoutPipe()
	var started run
	err := n.process.Start()
	if err == nil {
		err = json.NewDecoder(output).Decode(&started)
	}
	if err != nil {
		n.t.Fatalf("%s did not start: %v", n.name, err)
	}
	n.current.Store(&started)
}

func (n *node) signal(signal syscall.Signal) {
	if err := n.process.Process.Signal(signal); err != nil {
		n.t.Errorf("%s: %v", n.name, err)
	}
}

func (n *node) kill() {
	n.current.Store(&run{ID: n.now().ID}) // Its ports are free for others now.
	_ = n.process.Process.Kill()
	if _ = n.process.Wait(); n.process.ProcessState.Exited() {
		n.t.Errorf("%s had ended by itself: %v", n.name, n.process.ProcessState)
	}
}
