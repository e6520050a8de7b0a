package host

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
)

// loadTLS comes first, so that a bad file stops the node before it has loaded any data.
func (n *Node) loadTLS() error {
	s := n.settings.Get()
	if s.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
		}
		n.serverTLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if s.CAFile != "" {
		authorities, err := os.ReadFile(s.CAFile)
		if err != nil {
			return fmt.Errorf("tls-ca-cert-file: %w", err)
		}
		n.upstreamTLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !n.upstreamTLS.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("tls-ca-cert-file: %s has no certificate in PEM", s.CAFile)
		}
	}
	return nil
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
