package admin

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
	"github.com/brinkcache/brink/runtime/session"
)

// commandsTitle names the one section that is long enough to be left out unless it is asked for.
const commandsTitle = "Commandstats"

func (a *Admin) addStandardInfo() {
	a.AddInfo("Server", a.server)
	a.AddInfo("Clients", a.clients)
	a.AddInfo("Memory", a.memory)
	a.AddInfo("Persistence", a.node.Persistence)
	a.AddInfo("Stats", a.stats)
	a.AddInfo("Replication", func(*Report) {}) // It keeps its place for whoever writes it.
	a.AddInfo("CPU", reportCPU)
	a.AddInfo(commandsTitle, a.commands)
	a.AddInfo("Errorstats", a.errors)
	a.AddInfo("Cluster", func(*Report) {})
	a.AddInfo("Hotkeys", a.reportHotKeys)
	a.AddInfo("Spaces", a.spaces)
	a.AddInfo("Keyspace", a.keyspace)
}

func newRunID() string {
	var id [20]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func (a *Admin) server(r *Report) {
	uptime := int64(a.node.Hub.Uptime() / time.Second)
	r.Add("redis_version", session.RedisVersion)
	r.Add("server_name", "brink")
	r.Add("brink_version", a.node.Version)
	r.Add("redis_mode", a.node.Hub.Mode())
	r.Add("os", runtime.GOOS+" "+runtime.GOARCH)
	r.Add("arch_bits", strconv.IntSize)
	r.Add("go_version", runtime.Version())
	r.Add("process_id", os.Getpid())
	r.Add("run_id", a.runID)
	r.Add("tcp_port", a.node.Hub.Settings().Get().Port)
	r.Add("server_time_usec", time.Now().UnixMicro())
	r.Add("uptime_in_seconds", uptime)
	r.Add("uptime_in_days", uptime/(24*60*60))
}

func (a *Admin) clients(r *Report) {
	f := a.node.Hub.Figures()
	r.Add("connected_clients", f.Connected)
	r.Add("maxclients", a.node.Hub.Settings().Get().MaxClients)
	r.Add("blocked_clients", f.Blocked)
	r.Add("tracking_clients", f.Tracking.Trackers)
	r.Add("pubsub_clients", f.Subscribed)
	r.Add("watching_clients", f.Watching)
	awaited, orGone := a.node.Engine.AwaitedKeys()
	r.Add("total_blocking_keys", awaited)
	r.Add("total_blocking_keys_on_nokey", orGone)
}

func (a *Admin) stats(r *Report) {
	e, broker, f := a.node.Engine, a.node.Hub.Broker(), a.node.Hub.Figures()
	totals, rates := a.throughput()
	r.Add("total_connections_received", f.Opened)
	r.Add("total_commands_processed", totals.commands)
	r.Add("instantaneous_ops_per_sec", rates.commands)
	r.Add("total_net_input_bytes", totals.received)
	r.Add("total_net_output_bytes", totals.sent)
	r.Add("instantaneous_input_kbps", fmt.Sprintf("%.2f", float64(rates.received)/1024))
	r.Add("instantaneous_output_kbps", fmt.Sprintf("%.2f", float64(rates.sent)/1024))
	r.Add("rejected_connections", f.Rejected)
	r.Add("expired_keys", e.Counter(engine.Expired))
	r.Add("expired_subkeys", e.Counter(engine.ExpiredMembers))
	r.Add("evicted_keys", e.Counter(engine.Evicted))
	r.Add("evicted_clients", f.Shed)
	r.Add("keyspace_hits", e.Counter(engine.Hits))
	r.Add("keyspace_misses", e.Counter(engine.Misses))
	r.Add("pubsub_channels", broker.Count(pubsub.Channel))
	r.Add("pubsub_patterns", broker.Count(pubsub.Pattern))
	r.Add("pubsubshard_channels", broker.Count(pubsub.Shard))
	r.Add("tracking_total_keys", f.Tracking.Keys)
	r.Add("tracking_total_items", f.Tracking.Items)
	r.Add("tracking_total_prefixes", f.Tracking.Prefixes)
	r.Add("total_error_replies", f.Errors)
	r.Add("client_output_buffer_limit_disconnections", f.Overflowed)
}

func (a *Admin) commands(r *Report) {
	for _, spec := range allRows(a.node.Engine) {
		if f := spec.Figures(); f.Calls+f.Failed+f.Rejected > 0 {
			micros := f.Spent.Microseconds()
			r.Add("cmdstat_"+spec.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				f.Calls, micros, float64(micros)/float64(max(f.Calls, 1)), f.Rejected, f.Failed))
		}
	}
}

func (a *Admin) errors(r *Report) {
	counts := a.node.Hub.Figures().ErrorsByCode
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.Add("errorstat_"+code, fmt.Sprint("count=", counts[code]))
	}
}

// keyspace gives avg_ttl, which parsers expect, as Redis does before it has an estimate.
func (a *Admin) keyspace(r *Report) {
	for i := range a.node.Engine.Spaces() {
		if usage := a.node.Engine.Space(i).Usage(); usage.Keys > 0 && r.reader.Enters(i) {
			r.Add(fmt.Sprint("db", i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", usage.Keys, usage.Volatile))
		}
	}
}
