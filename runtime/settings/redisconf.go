package settings

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// irrelevant lists, as patterns, the directives of Redis and Valkey that a config
// file may have although Brink has no use for them.
const irrelevant = `
	acl-pubsub-default acllog-max-len active-defrag-* active-expire-effort activedefrag always-show-logo aof-* appenddirname
	appendfilename array-* availability-zone bind-source-addr cluster-* commandlog-* *cpulist crash-* daemonize dbfilename
	disable-thp dual-channel-replication-enabled enable-debug-command enable-module-command enable-protected-configs
	extended-redis-compatibility gopher-enabled hash-seed hide-user-data-from-log ignore-warnings import-mode io-threads-do-reads
	jemalloc-bg-thread key-memory-histograms latency-* list-max-ziplist-* loadmodule locale-collate log-timestamp-format
	logfile lookahead lua-replicate-commands masteruser max-new-* maxmemory-clients maxmemory-eviction-tenacity
	min-replicas-max-lag min-slaves-max-lag mptcp no-appendfsync-on-rewrite oom-score-adj* pidfile prefetch-batch-max-size
	primaryuser proc-title-template propagation-error-behavior protected-mode rdb-* rdbchecksum rdma-* repl-* replica-*
	set-proc-title shutdown-timeout slave-* slot-migration-* slowlog-* socket-mark-id stream-idmp-* supervised syslog-* tls-*
	unixsocket* vset-*`

// An unsupported directive would change a node's safety or durability.
type unsupported struct {
	names    string
	harmless string // the value with which it changes nothing, if any
	advice   string
}

var unsupportedDirectives = []unsupported{
	{"aclfile", "", "name the file with include, which reads its user lines"},
	{"tls-auth-clients", "no", "Brink does not check clients' certificates"},
	{"rename-command", "", "Brink cannot hide or rename a command"},
	{"tls-port", "0", "with tls-cert-file, port itself speaks TLS"},
	{"tls-replication tls-cluster", "no", "a node uses TLS to reach those whose URL is wss://"},
	{"cluster-enabled", "no", "Brink cannot join a Redis cluster. `cluster yes` is for one of its own, and `brink import` copies from one"},
	{"aof-load-truncated", "yes", "Brink drops a torn tail, which was never durable, and stops at any other damage"},
	{"shutdown-on-sigint shutdown-on-sigterm", "default", "a signal always stops Brink as SHUTDOWN does"},
}

// passOver deals with a directive that is no setting. It returns unknown unless it is one of Redis's.
func (s *Settings) passOver(name, text string, unknown error) error {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	for _, u := range unsupportedDirectives {
		if !slices.Contains(strings.Fields(u.names), name) {
			continue
		}
		if text = strings.ReplaceAll(strings.ToLower(text), " sanitize-payload", ""); text != u.harmless && text != "" {
			return fmt.Errorf("%s is not supported, and to ignore it would not be safe: %s", name, u.advice)
		}
		s.ignore(name)
		return nil
	}
	for pattern := range strings.FieldsSeq(irrelevant) {
		if matches, _ := path.Match(pattern, name); matches {
			s.ignore(name)
			return nil
		}
	}
	return unknown
}

func (s *Settings) ignore(name string) {
	if !slices.Contains(s.Ignored, name) {
		s.Ignored = append(slices.Clip(s.Ignored), name)
	}
}
