package host

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/brinkcache/brink/runtime/settings"
)

// loadTLS comes first, so that a bad file stops the node before it has loaded any data.
func (n *Node) loadTLS() (err error) {
	s := n.settings.Get()
	if s.CertFile != "" {
		c := &certificate{certFile: s.CertFile, keyFile: s.KeyFile, log: n.log, readAt: time.Now()}
		if err := c.read(); err != nil {
			return err
		}
		n.serverTLS = &tls.Config{GetCertificate: c.get}
	}
	n.upstreamTLS, err = Trust(s.CAFile)
	return err
}

// rereadAfter is how soon a renewed certificate is served. A restart for that would empty a cache.
const rereadAfter = 10 * time.Second

// A certificate is the node's own, as its files last held it whole.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= rereadAfter {
		c.readAt = time.Now()
		if err := c.read(); err != nil {
			c.log.Warn("keeping the certificate that was read before", "cause", err)
		}
	}
	return c.pair, nil
}

func (c *certificate) read() error {
	chain, chainErr := settings.ReadText(c.certFile)
	key, keyErr := settings.ReadText(c.keyFile)
	pair, err := tls.X509KeyPair(chain, key)
	if err = cmp.Or(chainErr, keyErr, err); err != nil {
		return fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	c.pair = &pair
	return nil
}

// Trust returns a configuration that trusts only the authorities in a PEM file or, without a path, nil.
func Trust(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := settings.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("tls-ca-cert-file: %s has no certificate in PEM", path)
	}
	return &tls.Config{RootCAs: authorities}, nil
}

func (n *Node) secured(listener net.Listener) net.Listener {
	if n.serverTLS == nil {
		return listener
	}
	return tls.NewListener(listener, n.serverTLS)
}

// scheme returns a URL's scheme, with an s if the node speaks TLS.
func (n *Node) scheme(plain string) string {
	if n.serverTLS != nil {
		return plain + "s://"
	}
	return plain + "://"
}

// RedisURL returns the URL at which Redis clients reach the node.
func (n *Node) RedisURL() string { return n.scheme("redis") + n.Addr() }
