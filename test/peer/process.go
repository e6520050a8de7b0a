package peer

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
)

// settingsVariable makes a test's program a node with these settings.
const settingsVariable = "PEER_NODE_SETTINGS"

// A Process is a node that can be killed and paused.
type Process struct {
	// ID is empty outside a cluster.
	ID, Addr, HTTPAddr string

	t   testing.TB
	cmd *exec.Cmd
}

// A greeting is what a process says once it serves, or has failed to.
type greeting struct {
	*Process
	Failure string
}

// ServeIfLaunched must start the TestMain of tests that call Launch. In a launched process it does not return.
func ServeIfLaunched() {
	text, launched := os.LookupEnv(settingsVariable)
	if !launched {
		return
	}
	started, err := serve(text)
	said := greeting{Process: started}
	if err != nil {
		said.Failure = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(said) == nil && err == nil {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the test's process, however that ends.
	}
	os.Exit(1)
}

func serve(text string) (*Process, error) {
	var named host.Settings
	if err := json.Unmarshal([]byte(text), &named); err != nil {
		return nil, err
	}
	node, err := host.Embed(named, slog.New(slog.NewTextHandler(os.Stderr, nil)).With("node", named["advertise-resp"]))
	if err != nil {
		return nil, err
	}
	p := &Process{Addr: node.Addr(), HTTPAddr: node.HTTPAddr()}
	if named["cluster"] != "" {
		p.ID = node.Cluster().ID()
	}
	return p, nil
}

// Launch runs the test's own program as a node on free ports, until the test ends.
func Launch(t testing.TB, named host.Settings) (*Process, error) {
	all := host.Settings{"port": "0", "http-port": "0"}
	maps.Copy(all, named)
	text, _ := json.Marshal(all)
	p := &Process{t: t, cmd: exec.Command(os.Args[0])}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), settingsVariable+"="+string(text)), t.Output()
	_, _ = p.cmd.StdinPipe() // These fail only once it has started.
	output, _ := p.cmd.StdoutPipe()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	said := greeting{Process: p}
	err := json.NewDecoder(output).Decode(&said)
	if said.Failure != "" {
		err = errors.New(said.Failure)
	}
	if err != nil {
		_ = p.cmd.Wait()
		return nil, err
	}
	t.Cleanup(p.Kill)
	return p, nil
}

// Kill is kill -9, unless that has been done. It fails the test if the process has ended by itself.
func (p *Process) Kill() {
	if p.cmd.ProcessState != nil {
		return
	}
	_ = p.cmd.Process.Kill()
	if _ = p.cmd.Wait(); p.cmd.ProcessState.Exited() {
		p.t.Errorf("the node at %s had ended by itself: %v", p.Addr, p.cmd.ProcessState)
	}
}
