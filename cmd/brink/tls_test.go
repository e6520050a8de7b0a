package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/brinkcache/brink/runtime/host"
)

func TestToolsTrustAPrivateAuthorityInFilesFromWindows(t *testing.T) {
	server := httptest.NewTLSServer(nil) // It has a certificate for loopback.
	server.Close()
	pair, dir := server.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(name, kind string, content []byte, as encoding.Encoding) string {
		text, _ := as.NewEncoder().Bytes(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	certificate := write("node.pem", "CERTIFICATE", pair.Certificate[0], unicode.UTF8BOM)
	keyFile := write("node.key", "PRIVATE KEY", key, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	start := func() string {
		node, err := host.Embed(host.Settings{"port": "0", "tls-cert-file": certificate, "tls-key-file": keyFile}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(node.Close)
		return node.RedisURL()
	}
	from, to, trusting := start(), start(), " --tls-ca-cert-file "+certificate
	backup := " --from " + to + " " + filepath.Join(dir, "backup")

	expectRun(t, "call"+trusting+" --url "+from+" SET k v", false, "OK")
	expectRun(t, "import"+trusting+" --to "+to+" "+from, false, "Copied 1 keys")
	expectRun(t, "backup"+backup, true, "certificate")
	expectRun(t, "backup"+trusting+backup, false, "Backed up 1 keys")
}
