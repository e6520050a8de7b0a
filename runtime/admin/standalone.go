package admin

import (
	"strings"

	"github.com/brinkcache/brink/engine"
)

const errNoCluster engine.Error = "ERR This instance has cluster support disabled"

// clusterSubcommands are those that clients send to find out whether a server is a cluster.
const clusterSubcommands = "countkeysinslot getkeysinslot info links myid myshardid nodes replicas shards slots"

// standaloneCommands answer as a Redis server does that is in no cluster.
func standaloneCommands() []engine.Family {
	const quick = engine.Local | engine.Fast
	cluster := []engine.Spec{
		{Name: "cluster|keyslot", Usage: "key", Arity: 3, Flags: engine.Local, Run: keySlot},
		{Name: "cluster|reset", Usage: "[HARD|SOFT]", Arity: -2, Flags: engine.Local | engine.Admin | engine.NoScript, Run: refuse(errNoCluster)},
		{Name: "asking", Arity: 1, Flags: quick, Run: refuse(errNoCluster)},
		{Name: "readonly", Arity: 1, Flags: quick, Run: readMirrors(true)},
		{Name: "readwrite", Arity: 1, Flags: quick, Run: readMirrors(false)},
	}
	for name := range strings.FieldsSeq(clusterSubcommands) {
		cluster = append(cluster, engine.Spec{Name: "cluster|" + name, Arity: -2, Flags: engine.Local, Run: refuse(errNoCluster)})
	}
	return []engine.Family{
		{Name: "cluster", Commands: cluster},
		{Name: "server", Commands: []engine.Spec{
			{Name: "module|list", Arity: 2, Flags: engine.Local | engine.Admin | engine.NoScript, Run: listModules},
		}},
	}
}

func keySlot(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Int(int64(engine.SlotOf(args[2])))
	return nil
}

// readMirrors matters only on a cluster's replica.
func readMirrors(allowed bool) engine.Handler {
	return func(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
		tx.Client().ReadsMirrors = allowed
		out.Status("OK")
		return nil
	}
}

// listModules tells the libraries that ask that there is none of Redis's modules.
func listModules(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Array(0)
	return nil
}
