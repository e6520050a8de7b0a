package clusterhost

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/settings"
)

func (h *Host) replicationCommands() engine.Family {
	const controls = engine.Local | engine.NoScript | engine.NoMulti | engine.Admin | engine.Dangerous
	return engine.Family{Name: "server", Commands: []engine.Spec{
		{Name: "role", Arity: 1, Flags: engine.Local | engine.Fast | engine.NoScript, Run: h.role},
		{Name: "wait", Usage: "numreplicas timeout", Arity: 3, Flags: engine.Blocking, Run: h.wait},
		{Name: "replicaof", Usage: "host port | url | NO ONE", Arity: -2, Flags: controls, Run: h.replicaOf},
		{Name: "slaveof", Usage: "host port | url | NO ONE", Arity: -2, Flags: controls, Run: h.replicaOf},
		{Name: "replconf|locate", Arity: 2, Flags: controls, Run: h.replconfLocate},
	}}
}

func (h *Host) replicaOf(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	primary, err := settings.ParsePrimary(string(bytes.Join(args[1:], []byte(" "))))
	switch {
	case h.cluster != nil:
		return engine.Error("ERR REPLICAOF not allowed in cluster mode.")
	case len(h.settings.Get().Upstream) > 0:
		return engine.Error("ERR an edge cannot be a replica")
	case err != nil:
		return err
	case primary == h.addr || primary == h.url:
		return engine.Error("ERR a node cannot be its own replica")
	}
	h.pair.replicate(primary)
	if err := h.settings.Change(func(s *settings.Settings) error { s.ReplicaOf = primary; return nil }); err != nil {
		return err
	}
	out.Status("OK")
	return nil
}

// primaryAddress returns where a replica's primary is, as Redis's replies have it.
func (h *Host) primaryAddress() (host string, port int) {
	var primary string
	if h.pair != nil {
		primary = *h.pair.primary.Load()
	} else if m := h.cluster.Map(); m.GroupOf(h.cluster.ID()) != nil {
		primary = m.Node(m.GroupOf(h.cluster.ID()).Primary().ID).Addr
	}
	if u, err := url.Parse(primary); err == nil && strings.Contains(primary, "://") {
		primary = net.JoinHostPort(u.Hostname(), u.Port())
	}
	return splitAddress(primary)
}

func splitAddress(address string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(digits)
	return host, port
}

func (h *Host) linkedReplicas() []replica.State {
	return slices.DeleteFunc(h.replicas.Replicas(), func(r replica.State) bool { return !r.Linked })
}

func (h *Host) role(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	_, offset := h.replicas.Position()
	if link, follows := h.replicas.Link(); follows {
		host, port := h.primaryAddress()
		out.Array(5)
		out.BulkString("slave")
		out.BulkString(host)
		out.Int(int64(port))
		out.BulkString(either(link.Loading, "sync", either(link.Up, "connected", "connect")))
		out.Int(int64(offset))
		return nil
	}
	replicas := slices.DeleteFunc(h.linkedReplicas(), func(r replica.State) bool { return r.Loading })
	out.Array(3)
	out.BulkString("master")
	out.Int(int64(offset))
	out.Array(len(replicas))
	for _, r := range replicas {
		host, port := splitAddress(r.Address)
		out.Array(3)
		out.BulkString(host)
		out.BulkString(strconv.Itoa(port))
		out.BulkString(strconv.FormatUint(r.Offset, 10))
	}
	return nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (h *Host) reportReplication(r *admin.Report) {
	term, offset := h.replicas.Position()
	link, follows := h.replicas.Link()
	if r.Add("role", either(follows, "slave", "master")); follows {
		host, port := h.primaryAddress()
		r.Add("master_host", host)
		r.Add("master_port", port)
		r.Add("master_link_status", either(link.Up && !link.Loading, "up", "down"))
		r.Add("master_last_io_seconds_ago", secondsSince(link.HeardAt))
		r.Add("master_sync_in_progress", engine.OneIf(link.Loading))
		r.Add("slave_repl_offset", offset)
		r.Add("replica_loads", link.Loads)
		r.Add("replica_resumes", link.Resumes)
		if link.Failure != nil {
			r.Add("master_link_error", strconv.Quote(link.Failure.Error()))
		}
	}
	replicas := h.linkedReplicas()
	r.Add("connected_slaves", len(replicas))
	for i, state := range replicas {
		host, port := splitAddress(state.Address)
		r.Add(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d,in_sync=%d",
			host, port, either(state.Loading, "send_bulk", "online"), state.Offset, secondsSince(state.HeardAt), engine.OneIf(state.Required)))
	}
	r.Add("master_replid", either(term == "", strings.Repeat("0", 40), term))
	r.Add("master_repl_offset", offset)
}

func secondsSince(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return int64(time.Since(t) / time.Second)
}

// wait counts the replicas that have all writes so far, which include the client's.
func (h *Host) wait(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	wanted, err := arg.Int(args[1])
	if err != nil {
		return err
	}
	timeout, err := arg.TimeoutMillis(tx, args[2])
	if err != nil {
		return err
	}
	if _, follows := h.replicas.Link(); follows {
		return engine.Error("ERR WAIT cannot be used with replica instances.")
	}
	_, offset := h.replicas.Position()
	count := func() int64 { return int64(len(h.replicas.Have(offset))) }
	if n := count(); n >= wanted {
		out.Int(n)
		return nil
	}
	return tx.Block(engine.Wait{Timeout: timeout, Otherwise: func(out engine.Reply) { out.Int(count()) }, Until: func(done func()) func() {
		ctx, cancel := context.WithCancel(context.Background())
		var waiting sync.WaitGroup
		waiting.Go(func() {
			_ = h.replicas.Await(ctx, offset, func(have []topology.Member) bool { return int64(len(have)) >= wanted })
			done()
		})
		return func() {
			cancel()
			waiting.Wait()
		}
	}}, out)
}
