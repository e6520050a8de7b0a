package host

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/brinkcache/brink/runtime/settings"
)

// loadTLS comes first, so that a bad file stops the node before it has loaded any data.
func (n *Node) loadTLS() (err error) {
	s := n.settings.Get()
	if s.CertFile != "" {
		chain, chainErr := settings.ReadText(s.CertFile)
		key, keyErr := settings.ReadText(s.KeyFile)
		n.serverTLS = &tls.Config{Certificates: make([]tls.Certificate, 1)}
		if err = errors.Join(chainErr, keyErr); err == nil {
			n.serverTLS.Certificates[0], err = tls.X509KeyPair(chain, key)
		}
		if err != nil {
			return fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
		}
	}
	n.upstreamTLS, err = Trust(s.CAFile)
	return err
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
