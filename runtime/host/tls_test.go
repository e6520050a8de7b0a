package host

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestRenewedCertificateIsServedOnceItsFilesAgree(t *testing.T) {
	dir := t.TempDir()
	c := &certificate{certFile: filepath.Join(dir, "node.pem"), keyFile: filepath.Join(dir, "node.key"), log: slog.New(slog.DiscardHandler)}
	issue := func(serial int64, keyFile string) {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
		der, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
		key, keyErr := x509.MarshalPKCS8PrivateKey(private)
		if err := errors.Join(certErr, keyErr,
			os.WriteFile(c.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
			os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		for _, step := range []struct {
			serial  int64
			keyFile string
			served  int64
		}{{1, c.keyFile, 1}, {2, c.keyFile + ".elsewhere", 1}, {3, c.keyFile, 3}} {
			issue(step.serial, step.keyFile)
			time.Sleep(rereadAfter)
			if pair, err := c.get(nil); err != nil || pair.Leaf.SerialNumber.Int64() != step.served {
				t.Errorf("after certificate %d: got %v, want number %d", step.serial, err, step.served)
			}
		}
	})
}
