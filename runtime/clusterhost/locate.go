package clusterhost

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/engine"
)

const dialLimit = 2 * time.Second

// locate returns the URL of the primary that replicaof names, and the token to present there.
// One that is named by its RESP port, as in Redis, is asked for them.
func locate(ctx context.Context, primary, token string, secure bool, authorities *tls.Config) (address, peerToken string, err error) {
	if strings.Contains(primary, "://") {
		return primary, token, nil
	}
	// The library would print each failure to dial.
	conn, err := (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, "tcp", primary)
	if err != nil {
		return "", "", err
	}
	defer conn.Close()
	host, _, _ := net.SplitHostPort(primary)
	if secure {
		config := cmp.Or(authorities, new(tls.Config)).Clone()
		config.ServerName = host
		conn = tls.Client(conn, config)
	}
	client := redis.NewClient(&redis.Options{
		Dialer:   func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		Password: token, Protocol: 2, MaxRetries: -1, ReadTimeout: dialLimit, DisableIdentity: true,
	})
	defer client.Close()
	found, err := client.Do(ctx, "REPLCONF", "LOCATE").StringSlice()
	if err != nil || len(found) < 3 {
		return "", "", fmt.Errorf("%s did not answer as a Brink primary does (primaryauth is its token; `brink import` copies from Redis): %w", primary, err)
	}
	own := url.URL{Scheme: map[bool]string{true: "wss", false: "ws"}[secure], Host: net.JoinHostPort(host, found[1])}
	return cmp.Or(found[0], own.String()), cmp.Or(found[2], token), nil
}

// replconfLocate replies with the node's advertised URL, its HTTP port and, if it has no token setting, the token that it has made.
// Its RESP port is then open only to this machine, where a client with every right could as well set a token of its own.
func (h *Host) replconfLocate(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	s, token := h.settings.Get(), ""
	if tx.Client().Rights() != nil {
		return engine.Error("NOPERM a replica must present the primary's own token, not a user's password")
	} else if s.Token == "" {
		token = h.Hub.Access.Token()
	}
	out.Array(3)
	out.BulkString(s.Advertise)
	out.BulkString(strconv.Itoa(s.HTTPPort))
	out.BulkString(token)
	return nil
}
