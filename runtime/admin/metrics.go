package admin

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

// fieldMetrics are the fields of INFO that are also metrics. One that a node lacks is left out.
var fieldMetrics = []struct {
	field, name string
	kind        prometheus.ValueType
	help        string
}{
	{"uptime_in_seconds", "uptime_seconds", gauge, "Time since the node started."},
	{"connected_clients", "clients", gauge, "Open sessions."},
	{"maxclients", "clients_limit", gauge, "The maxclients setting."},
	{"blocked_clients", "clients_blocked", gauge, "Sessions that wait for a key."},
	{"pubsub_clients", "clients_subscribed", gauge, "Sessions with subscriptions."},
	{"total_connections_received", "connections_total", counter, "Sessions opened."},
	{"rejected_connections", "connections_rejected_total", counter, "Sessions refused."},
	{"evicted_clients", "clients_evicted_total", counter, "Sessions ended for the memory of their buffers."},
	{"total_net_input_bytes", "resp_received_bytes_total", counter, "Bytes read on the RESP port."},
	{"total_net_output_bytes", "resp_sent_bytes_total", counter, "Bytes written on the RESP port."},
	{"used_memory", "memory_used_bytes", gauge, "Memory that counts against maxmemory."},
	{"maxmemory", "memory_limit_bytes", gauge, "The maxmemory setting."},
	{"keyspace_hits", "hits_total", counter, "Keys that a read found."},
	{"keyspace_misses", "misses_total", counter, "Keys that a read did not find."},
	{"expired_keys", "keys_expired_total", counter, "Keys removed at their deadline."},
	{"evicted_keys", "keys_evicted_total", counter, "Keys removed for lack of memory."},
	{"number_of_cached_scripts", "scripts", gauge, "Scripts in the cache."},
	{"aof_last_write_status", "disk_ok", gauge, "0 while writes are refused because the disk has failed, else 1."},
	{"aof_current_size", "disk_used_bytes", gauge, "Size of the snapshot and the log."},
	{"rdb_last_bgsave_status", "snapshot_ok", gauge, "0 if the last snapshot failed, else 1."},
	{"connected_slaves", "replicas", gauge, "Replicas linked to this node."},
	{"master_link_status", "replica_link_up", gauge, "1 while a replica has its primary's data and a link to it, else 0."},
	{"master_repl_offset", "replication_offset", gauge, "Batches of writes in this node's history. A replica lags by its primary's less its own."},
	{"cluster_state", "cluster_ok", gauge, "1 while this node is in a cluster that serves any slot, else 0."},
	{"cluster_known_nodes", "cluster_nodes", gauge, "Nodes in the cluster."},
	{"cluster_nodes_fail", "cluster_nodes_down", gauge, "Nodes that Raft's leader cannot reach."},
	{"cluster_slots_fail", "cluster_slots_down", gauge, "Slots whose primary is down."},
	{"cluster_replicas_out_of_sync", "cluster_replicas_out_of_sync", gauge, "Replicas in the cluster that could not take over."},
	{"cluster_moves", "cluster_moves", gauge, "Moves of slots under way in the cluster."},
	{"cluster_current_epoch", "cluster_map_version", gauge, "The version of this node's map."},
	{"cluster_my_slots", "cluster_group_slots", gauge, "Slots of this node's group."},
	{"cluster_serving", "cluster_serving", gauge, "1 while this node is a primary that holds its leases, else 0."},
	{"cluster_has_leader", "cluster_has_leader", gauge, "1 while this node knows Raft's leader, else 0."},
	{"edges", "edges", gauge, "Edges linked to this node."},
	{"followed_streams", "streams_followed", gauge, "Distinct streams that are followed."},
	{"watched_commands", "commands_watched", gauge, "Distinct commands that are watched."},
	{"upstream_link", "upstream_up", gauge, "1 while an edge's link is up, else 0."},
	{"upstream_requests", "upstream_requests_total", counter, "Requests that an edge has made of its upstream."},
	{"upstream_resumes", "upstream_resumes_total", counter, "Broken links that resumed."},
	{"upstream_resets", "upstream_resets_total", counter, "Broken links that cost an edge its copies."},
	{"copies_fetched", "copies_fetched_total", counter, "Keys copied to this edge."},
	{"copies_invalidated", "copies_invalidated_total", counter, "Copies dropped because their key changed."},
}

// Metrics returns a handler that reports to Prometheus.
func (a *Admin) Metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{a}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// A collector reads the figures that the node keeps anyway, so metrics cost a command nothing.
type collector struct{ *Admin }

// Describe names nothing, because the metrics vary with the node's role and use.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	add := func(name string, kind prometheus.ValueType, help string, value float64, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("brink_"+name, help, nil, labels), kind, value)
	}
	add("build_info", gauge, "The version of Brink.", 1, prometheus.Labels{"version": c.node.Version})

	report := Report{values: map[string]any{}}
	for _, s := range c.sections {
		for _, write := range s.writers {
			write(&report)
		}
	}
	for _, m := range fieldMetrics {
		if value, found := report.values[m.field]; found {
			add(m.name, m.kind, m.help, numberOf(value), nil)
		}
	}
	for _, spec := range allRows(c.node.Engine) {
		if f := spec.Figures(); f.Calls+f.Failed+f.Rejected > 0 {
			labels := prometheus.Labels{"command": spec.Name}
			add("commands_total", counter, "Commands run, also by scripts.", float64(f.Calls), labels)
			add("commands_failed_total", counter, "Commands that ran and replied with an error.", float64(f.Failed), labels)
			add("commands_rejected_total", counter, "Commands refused before they ran.", float64(f.Rejected), labels)
			add("command_seconds_total", counter, "Time spent in commands.", f.Spent.Seconds(), labels)
		}
	}
	for code, count := range c.node.Hub.Figures().ErrorsByCode {
		add("errors_total", counter, "Error replies, by their first word.", float64(count), prometheus.Labels{"code": code})
	}
	for i := range c.node.Engine.Spaces() {
		if usage := c.node.Engine.Space(i).Usage(); usage.Keys > 0 {
			labels := prometheus.Labels{"space": strconv.Itoa(i)}
			add("keys", gauge, "Keys in a space.", float64(usage.Keys), labels)
			add("keys_expiring", gauge, "Keys in a space that have a deadline.", float64(usage.Volatile), labels)
			add("space_used_bytes", gauge, "Memory of a space's keys.", float64(usage.Bytes), labels)
		}
	}
}

// numberOf takes a field that is an integer, or a word that says whether all is well.
func numberOf(value any) float64 {
	switch value := value.(type) {
	case int:
		return float64(value)
	case uint64:
		return float64(value)
	case int64:
		return float64(value)
	}
	if value == "ok" || value == "up" {
		return 1
	}
	return 0
}
