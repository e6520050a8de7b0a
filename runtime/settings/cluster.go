package settings

import (
	"errors"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/engine"
)

// Replication is the settings of replicas and clusters.
type Replication struct {
	Cluster    bool
	ClusterDir string
	// Advertise is a URL, and AdvertiseRESP a host:port.
	Advertise, AdvertiseRESP string
	// ReplicaOf is a URL, or the host:port of a primary's RESP port.
	ReplicaOf    string
	PrimaryToken string
	SyncReplicas Switch
	MinReplicas  int
	BacklogBytes int
}

var clusterRows = []Row{
	{Name: "cluster", Default: "no",
		Help:  "Makes the node one of a cluster, which `brink cluster` then creates or adds it to. It needs a token, the same on all nodes.",
		value: choice(func(s *Settings) *bool { return &s.Cluster }, []string{"no", "yes"}, false, true)},
	{Name: "cluster-dir",
		Help:  "Directory for a cluster node's identity and Raft state. Without it, that is cluster inside dir or, for a cache, brink-cluster-HTTPPORT in the working directory.",
		value: verbatim(func(s *Settings) *string { return &s.ClusterDir })},
	{Name: "advertise",
		Help:  "The ws:// or wss:// URL at which other nodes reach this one, if not its own address.",
		value: typed(func(s *Settings) *string { return &s.Advertise }, parseNodeURL, identity)},
	{Name: "advertise-resp",
		Help:  "The host:port at which Redis clients reach this node, if not the host of advertise and its own port.",
		value: typed(func(s *Settings) *string { return &s.AdvertiseRESP }, parseHostPort, identity)},
	{Name: "replicaof", Alias: "slaveof",
		Help:  "Makes the node a read-only copy of another Brink node, outside a cluster: its ws:// URL, or the HOST PORT that Redis clients use. The copy replaces all that this node holds.",
		value: typed(func(s *Settings) *string { return &s.ReplicaOf }, ParsePrimary, formatPrimary)},
	{Name: "primaryauth", Alias: "masterauth", Secret: true, Live: true,
		Help:  "Token that a replica presents to the primary of replicaof, if not its own.",
		value: verbatim(func(s *Settings) *string { return &s.PrimaryToken })},
	{Name: "replication", Default: automatic,
		Help:  "With sync, a primary acknowledges a write only once its in-sync replicas have it. With async it does not wait. auto is sync in a store, and async in a cache.",
		value: choice(func(s *Settings) *Switch { return &s.SyncReplicas }, []string{"sync", "async", automatic}, On, Off, Automatic)},
	{Name: "min-replicas-to-write", Alias: "min-slaves-to-write", Default: "0", Live: true,
		Help:  "In-sync replicas without which a primary refuses writes.",
		value: integer(func(s *Settings) *int { return &s.MinReplicas }, 0, math.MaxInt32)},
	{Name: "repl-backlog-size", Default: "16mb", Live: true,
		Help:  "Size of the latest changes that are kept, so that a replica can resume after a break without a new copy.",
		value: size(func(s *Settings) *int { return &s.BacklogBytes }, 16<<10)},
}

func identity(text string) string { return text }

func parseNodeURL(text string) (string, error) {
	if urls, err := parseUpstream(text); err != nil || len(urls) > 1 {
		return "", errors.New("argument must be one URL, such as ws://host:7379 or wss://host")
	}
	return strings.TrimSpace(text), nil
}

func parseHostPort(text string) (string, error) {
	host, port, _ := net.SplitHostPort(text)
	if number, err := strconv.ParseUint(port, 10, 16); text != "" && (host == "" || err != nil || number == 0 || strings.ContainsAny(host, " \r\n,@")) {
		return "", errors.New("argument must be a host and a port, such as 10.0.0.5:6379")
	}
	return text, nil
}

// ParsePrimary reads the value of replicaof. "no one" gives "".
func ParsePrimary(text string) (string, error) {
	switch words := strings.Fields(text); {
	case strings.EqualFold(strings.Join(words, " "), "no one"):
		return "", nil
	case len(words) == 2:
		return parseHostPort(net.JoinHostPort(words[0], words[1]))
	case strings.Contains(text, "://"):
		return parseNodeURL(text)
	}
	return parseHostPort(text)
}

func formatPrimary(primary string) string {
	if host, port, err := net.SplitHostPort(primary); err == nil && !strings.Contains(primary, "://") {
		return host + " " + port
	}
	return primary
}

// Synchronous reports whether a primary waits for its in-sync replicas.
func (s *Settings) Synchronous() bool {
	return s.SyncReplicas == On || s.SyncReplicas == Automatic && s.Dir != ""
}

func (s *Settings) validateCluster() error {
	switch {
	case len(s.Upstream) > 0 && (s.Cluster || s.ReplicaOf != ""):
		return errors.New("an edge can be neither in a cluster nor a replica: leave out upstream, or cluster and replicaof")
	case !s.Cluster && s.ClusterDir != "":
		return errors.New("cluster-dir needs --cluster")
	case !s.Cluster:
		return nil
	case s.Token == "":
		return errors.New("the nodes of a cluster know each other by their token: give all the same, with --token or BRINK_TOKEN")
	case s.ReplicaOf != "":
		return errors.New("a cluster chooses its own replicas: leave out replicaof, and use `brink cluster add`")
	case s.ScriptScope == engine.ScopeNode:
		return errors.New("script-scope node does not work in a cluster, where no node has all the slots")
	case s.Advertise == "" && s.Bind[0].IP.IsUnspecified():
		return errors.New("other nodes cannot reach this one at " + s.Bind[0].IP.String() + ": give its address with --advertise ws://HOST:PORT")
	}
	return nil
}
