package admin

import (
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const errNoCluster engine.Error = "ERR This instance has cluster support disabled"

// clusterSubcommands are those that clients send to find out whether a server is a cluster.
const clusterSubcommands = "countkeysinslot getkeysinslot info links myid myshardid nodes replicas shards slots"

// standaloneCommands answer as a Redis server does that has no replicas and is in no cluster.
func standaloneCommands() []engine.Family {
	const quick = engine.Local | engine.Fast
	cluster := []engine.Spec{
		{Name: "cluster|keyslot", Usage: "key", Arity: 3, Flags: engine.Local, Run: keySlot},
		{Name: "cluster|reset", Usage: "[HARD|SOFT]", Arity: -2, Flags: engine.Local | engine.Admin | engine.NoScript, Run: refuse(errNoCluster)},
		{Name: "asking", Arity: 1, Flags: quick, Run: refuse(errNoCluster)},
		{Name: "readonly", Arity: 1, Flags: quick, Run: readAnywhere},
		{Name: "readwrite", Arity: 1, Flags: quick, Run: readAnywhere},
	}
	for name := range strings.FieldsSeq(clusterSubcommands) {
		cluster = append(cluster, engine.Spec{Name: "cluster|" + name, Arity: -2, Flags: engine.Local, Run: refuse(errNoCluster)})
	}
	return []engine.Family{
		{Name: "cluster", Commands: cluster},
		{Name: "server", Commands: []engine.Spec{
			{Name: "module|list", Arity: 2, Flags: engine.Local | engine.Admin | engine.NoScript, Run: listModules},
			{Name: "role", Arity: 1, Flags: quick | engine.NoScript, Run: role},
			{Name: "wait", Usage: "numreplicas timeout", Arity: 3, Flags: engine.Blocking, Run: wait},
		}},
	}
}

func keySlot(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Int(int64(engine.SlotOf(args[2])))
	return nil
}

// readAnywhere has nothing to change: whether replicas may be read matters only on a replica.
func readAnywhere(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Status("OK")
	return nil
}

// listModules tells the libraries that ask that there is none of Redis's modules.
func listModules(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Array(0)
	return nil
}

func role(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Array(3)
	out.BulkString("master")
	out.Int(0)
	out.Array(0)
	return nil
}

// wait runs out its timeout if it asks for any replica.
func wait(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	replicas, err := arg.Int(args[1])
	if err != nil {
		return err
	}
	timeout, err := arg.TimeoutMillis(tx, args[2])
	if err != nil {
		return err
	}
	none := func(out engine.Reply) { out.Int(0) }
	if replicas > 0 {
		return tx.Block(engine.Wait{Timeout: timeout, Otherwise: none}, out)
	}
	none(out)
	return nil
}
