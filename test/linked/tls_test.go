package linked

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// A certificate is its own authority.
type certificate struct {
	file, keyFile string
	trust         *tls.Config
}

func newCertificate(t *testing.T, ip string) certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	write := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))(t)
		return path
	}
	c := certificate{write("CERTIFICATE", der), write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t)), &tls.Config{RootCAs: x509.NewCertPool()}}
	c.trust.RootCAs.AddCert(must(x509.ParseCertificate(der))(t))
	return c
}

func (c certificate) serve(t *testing.T, lines ...string) *node {
	return startOwner(t, append(lines, "tls-cert-file "+c.file, "tls-key-file "+c.keyFile)...)
}

func (c certificate) connect(n *node) *client {
	conn := must(tls.Dial("tcp", n.Addr(), c.trust))(n.t)
	n.t.Cleanup(func() { _ = conn.Close() })
	return &client{n.t, conn, bufio.NewReader(conn)}
}

func TestBothPortsAndLinksSpeakTLS(t *testing.T) {
	t.Parallel()
	cert := newCertificate(t, "127.0.0.1")
	owner := cert.serve(t)
	c, waiter, large := cert.connect(owner), cert.connect(owner), strings.Repeat("v", 3<<20)
	c.send("get k", "auth "+token, "set large "+large, "get large")
	c.expectNext("-NOAUTH...", "+OK", "+OK", `"`+large+`"`)
	c.expectEach(0, 5000, "set k%d 1", "+OK")
	waiter.expect("auth "+token, "+OK")
	waiter.send("blpop l 0", "quit")
	c.await("client list flags b", `"id=...`)

	edge := startOwner(t, "upstream "+owner.WebSocketURL(), "tls-ca-cert-file "+cert.file)
	edge.awaitLink()
	edge.connect().expect("rpush l x", "1")
	waiter.expectNext(`["l" "x"]`, "+OK")
	waiter.expectClosed()

	web := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.trust, DisableKeepAlives: true}}
	response := must(web.Get("https://" + owner.HTTPAddr() + "/get/k1?_token=" + token))(t)
	defer response.Body.Close()
	if body := string(must(io.ReadAll(response.Body))(t)); body != `{"result":"1"}` {
		t.Errorf("HTTPS answered %s", body)
	}

	plain := owner.connectStranger()
	plain.send("auth "+token, "ping")
	plain.expectClosed()
	owner.expectREST("GET /get/k1", "", "400 ...")
}

func TestAnEdgeVerifiesItsUpstream(t *testing.T) {
	t.Parallel()
	right, elsewhere := newCertificate(t, "127.0.0.1"), newCertificate(t, "127.0.0.2")
	for name, c := range map[string]struct {
		served certificate
		caFile string
	}{"the system's authorities": {right, ""}, "another authority": {right, elsewhere.file}, "another name": {elsewhere, elsewhere.file}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			edge := startOwner(t, "upstream "+c.served.serve(t).WebSocketURL(), "tls-ca-cert-file "+c.caFile)
			writer := edge.connect()
			eventually(t, "a write names the cause", func() bool { return strings.Contains(writer.do("set k v"), "certificate") })
			edge.connectStranger().expect("auth ann pw", "-TRYAGAIN...")
		})
	}
}

func TestBadTLSFilesStopTheNode(t *testing.T) {
	cert, other := newCertificate(t, "127.0.0.1"), newCertificate(t, "127.0.0.1")
	for want, files := range map[string]settings.Access{
		"go together":    {CertFile: cert.file},
		"does not match": {CertFile: cert.file, KeyFile: other.keyFile},
		"no certificate": {CAFile: cert.keyFile},
	} {
		s := settings.Default()
		s.Port, s.HTTPPort, s.Access = 0, 0, files
		if _, err := host.Start(s, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHTTPConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	const limit = 100
	n := startOwner(t, "maxclients 100")
	probe := func() (net.Conn, error) {
		conn := must(net.Dial("tcp", n.HTTPAddr()))(t)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n")
		_, err := conn.Read(make([]byte, 1))
		return conn, err
	}
	var last net.Conn
	for range limit {
		last = must(probe())(t)
	}
	if _, err := probe(); err == nil {
		t.Error("one more was served")
	}
	_ = last.Close()
	eventually(t, "there is room again", func() bool {
		_, err := probe()
		return err == nil
	})
}
