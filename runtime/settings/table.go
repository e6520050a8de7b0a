package settings

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
)

// MaxDatabases is low because every space has its shards' locks from the start.
const MaxDatabases = 1024

var effective = []Row{
	{Name: "bind", Default: "127.0.0.1",
		Help:  "IP addresses to listen on. Any but loopback needs a token. One that starts with - is skipped if the machine lacks it.",
		value: typed(func(s *Settings) *[]Address { return &s.Bind }, parseAddresses, formatAddresses)},
	{Name: "port", Default: "6379",
		Help:  "Port for Redis clients (RESP). 0 takes any free port.",
		value: integer(func(s *Settings) *int { return &s.Port }, 0, math.MaxUint16)},
	{Name: "http-port", Default: "7379",
		Help:  "Port for HTTP and WebSocket. 0 takes any free port.",
		value: integer(func(s *Settings) *int { return &s.HTTPPort }, 0, math.MaxUint16)},
	{Name: "token", Alias: "requirepass", Secret: true, Live: true,
		Help:  "Password that every client must present. Without one, RESP is open and the node listens only on loopback.",
		value: verbatim(func(s *Settings) *string { return &s.Token })},
	{Name: "allowed-origins", Live: true,
		Help:  "Origins of the other sites whose pages may use REST and WebSocket, separated by commas, or * for all. They still need a token.",
		value: typed(func(s *Settings) *[]string { return &s.AllowedOrigins }, parseOrigins, formatOrigins)},
	{Name: "databases", Default: "16",
		Help:  "Number of spaces, which SELECT chooses among.",
		value: integer(func(s *Settings) *int { return &s.Databases }, 1, MaxDatabases)},
	{Name: "space", Repeatable: true,
		Help:  "Declares a space, as NUMBER [name NAME] [maxmemory SIZE] [maxmemory-policy POLICY] [appendfsync WHEN or cache] [local]. Its maxmemory is a part of the node's that no other space can use. A cache space of a store is not kept on disk. A local space belongs to an edge itself. Repeat the setting, or separate declarations with commas.",
		value: value{parseSpaces, formatSpaces}},

	{Name: "upstream",
		Help:  "Makes the node an edge of the one at this ws:// or wss:// URL. Separate alternatives with commas.",
		value: typed(func(s *Settings) *[]string { return &s.Upstream }, parseUpstream, func(urls []string) string { return strings.Join(urls, ",") })},
	{Name: "upstream-token", Secret: true,
		Help:  "Token that an edge presents to its upstream, if not its own.",
		value: verbatim(func(s *Settings) *string { return &s.UpstreamToken })},
	{Name: "max-staleness", Default: "2s",
		Help:  "How long after a value is replaced an edge may still serve it.",
		value: duration(func(s *Settings) *time.Duration { return &s.MaxStaleness })},
	{Name: "serve-stale", Default: "no",
		Help:  "Lets an edge that has lost touch with its upstream go on serving its copies, however old, in place of the error STALE.",
		value: choice(func(s *Settings) *bool { return &s.ServeStale }, []string{"no", "yes"}, false, true)},
	{Name: "max-claims", Default: "256", Live: true,
		Help:  "Rights to fill a missing key that CLAIM keeps open at once. Further callers wait their turn.",
		value: integer(func(s *Settings) *int { return &s.MaxClaims }, 1, math.MaxInt32)},

	{Name: "script-timeout", Default: "5s",
		Help:  "How long a script may run before it is stopped and its writes are undone.",
		value: duration(func(s *Settings) *time.Duration { return &s.ScriptTimeout })},
	{Name: "script-memory", Default: "128mb",
		Help:  "Memory that one run of a script may use.",
		value: size(func(s *Settings) *int { return &s.ScriptMemory }, 1<<20)},
	{Name: "script-scope", Default: "slot",
		Help:  "Keys that a script may touch: those of one slot, or with node all, as in standalone Redis.",
		value: choice(func(s *Settings) *engine.Scope { return &s.ScriptScope }, []string{"slot", "node"}, engine.ScopeSlot, engine.ScopeNode)},
	{Name: "busy-reply-threshold", Alias: "lua-time-limit", Default: "5000", Live: true,
		Help:  "With script-scope node, milliseconds of a script after which other commands get the error BUSY and do not wait. 0 is never.",
		value: integer(func(s *Settings) *int { return &s.BusyMillis }, 0, math.MaxInt32)},

	{Name: "notify-keyspace-events", Live: true,
		Help:  "Keyspace events to publish, in Redis's letters, such as KEA.",
		value: typed(func(s *Settings) *Notify { return &s.Notify }, parseNotify, Notify.String)},
	{Name: "tracking-table-max-keys", Default: "1000000", Live: true,
		Help:  "Keys that CLIENT TRACKING remembers. Beyond it, some are invalidated early. 0 is no limit.",
		value: integer(func(s *Settings) *int { return &s.MaxTrackedKeys }, 0, math.MaxInt)},

	{Name: "stream-node-max-entries", Default: strconv.Itoa(engine.DefaultStreamBlockEntries), Live: true,
		Help:  "Entries in a block of a stream. Trimming with ~ removes only whole blocks. With 0, a block ends only at 4 KB.",
		value: integer(func(s *Settings) *int { return &s.StreamBlockEntries }, 0, math.MaxInt)},

	{Name: "maxclients", Default: "10000", Live: true,
		Help:  "Clients that may be connected at once.",
		value: integer(func(s *Settings) *int { return &s.MaxClients }, 1, math.MaxInt32)},
	{Name: "timeout", Default: "0", Live: true,
		Help:  "Seconds after which an idle RESP client is disconnected, unless it is blocked or subscribed. 0 is never.",
		value: seconds(func(s *Settings) *time.Duration { return &s.IdleTimeout })},
	{Name: "proto-max-bulk-len", Default: "512mb", Live: true,
		Help:  "Size of the largest argument in a RESP request.",
		value: size(func(s *Settings) *int { return &s.MaxBulk }, 1<<20)},
	{Name: "client-query-buffer-limit", Default: "1gb", Live: true,
		Help:  "Size of the requests that one client may have waiting to run, or queued in a MULTI.",
		value: size(func(s *Settings) *int { return &s.MaxQuery }, 1<<20)},
	{Name: "client-output-buffer-limit", Default: "pubsub 32mb 0 0", Live: true,
		Help:  "The first figure after pubsub is the size of unread messages and invalidations at which a client is disconnected, or 0 for no limit. Other figures and classes have no effect.",
		value: value{parseOutputLimits, func(s *Settings) string { return fmt.Sprintf("pubsub %d 0 0", s.MaxPushes) }}},
	{Name: "loglevel", Default: "notice",
		Help: "Least important messages to log: debug, verbose, notice, warning or nothing.",
		value: choice(func(s *Settings) *slog.Level { return &s.LogLevel }, []string{"debug", "verbose", "notice", "warning", "nothing"},
			slog.LevelDebug, slog.LevelDebug+1, slog.LevelInfo, slog.LevelWarn, slog.LevelError+1)},
	{Name: "log-format", Default: "logfmt",
		Help:  "Form of the log's lines: logfmt, which is name=value pairs, or json. legacy means logfmt.",
		value: choice(func(s *Settings) *bool { return &s.LogJSON }, []string{"logfmt", "json", "legacy"}, false, true, false)},
}

// tuning lists parameters of Redis's internals, with its defaults. Clients and
// config files set them, and they mean nothing here.
const tuning = `
	activerehashing=yes dynamic-hz=yes hz=10 io-threads=1 tcp-backlog=511 tcp-keepalive=300 latency-tracking=yes
	hash-max-listpack-entries=512 hash-max-listpack-value=64 hash-max-ziplist-entries=512 hash-max-ziplist-value=64
	list-compress-depth=0 list-max-listpack-size=-2 list-max-ziplist-size=-2
	set-max-intset-entries=512 set-max-listpack-entries=128 set-max-listpack-value=64
	zset-max-listpack-entries=128 zset-max-listpack-value=64 zset-max-ziplist-entries=128 zset-max-ziplist-value=64
	stream-node-max-bytes=4096 hll-sparse-max-bytes=3000
	lazyfree-lazy-eviction=yes lazyfree-lazy-expire=yes lazyfree-lazy-server-del=yes lazyfree-lazy-user-del=yes lazyfree-lazy-user-flush=yes
	rdbcompression=yes sanitize-dump-payload=no`

var table = func() []Row {
	rows := slices.Concat(effective, accessRows, memoryRows, diskRows, clusterRows)
	for _, pair := range strings.Fields(tuning) {
		name, initial, _ := strings.Cut(pair, "=")
		rows = append(rows, Row{Name: name, Default: initial, Live: true, NoEffect: true, value: remembered(name)})
	}
	return rows
}()

// remembered is the value of a setting that only CONFIG GET reads.
func remembered(name string) value {
	return value{
		parse: func(s *Settings, text string) error {
			if s.withoutAnEffect == nil {
				s.withoutAnEffect = map[string]string{}
			}
			s.withoutAnEffect[name] = text
			return nil
		},
		format: func(s *Settings) string { return s.withoutAnEffect[name] },
	}
}
