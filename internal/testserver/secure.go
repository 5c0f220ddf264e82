package testserver

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"sync"
	"testing"
)

// certificate returns the standard library's test certificate, which is its own
// authority and is valid for 127.0.0.1, and its key.
var certificate = sync.OnceValues(func() (certPEM, keyPEM []byte) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey) // which takes any RSA key
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
})

// Certificate returns, as PEM, the one that the secure servers show.
func Certificate() []byte {
	cert, _ := certificate()
	return cert
}

// Password is that of the secure servers' administrators.
const Password = "open@sesame/#1"

// startSecure gives a server the files cert, key and password.
func startSecure(r recipe, create, options string) (*Server, error) {
	cert, key := certificate()
	r.create = fmt.Sprintf("umask 077 && echo '%s' >cert && echo '%s' >key && echo '%s' >password && %s%s", cert, key, Password, r.create, create)
	r.serve += options
	return start(r)
}

var (
	securePostgres = sync.OnceValues(func() (*Server, error) {
		return startSecure(postgresRecipe("-c fsync=off"),
			` --pwfile=password && printf 'hostssl all all all scram-sha-256\nhostnossl postgres all all trust\n' >data/pg_hba.conf`,
			` -c ssl=on -c ssl_cert_file=../cert -c ssl_key_file=../key`)
	})
	secureMariaDB = sync.OnceValues(func() (*Server, error) {
		return startSecure(mariaDBRecipe(),
			` && echo "ALTER USER root@'127.0.0.1' IDENTIFIED BY '$(cat password)' REQUIRE SSL;" >init`,
			` --init-file="$PWD/init" --ssl-cert="$PWD/cert" --ssl-key="$PWD/key"`)
	})
)

// SecurePostgres returns the port on 127.0.0.1 of a server with TLS, over which
// the user postgres needs [Password].
func SecurePostgres(t testing.TB) int {
	t.Helper()
	return require(t, securePostgres).Port
}

// SecureMariaDB returns the port on 127.0.0.1 of a server where root needs TLS and [Password].
func SecureMariaDB(t testing.TB) int {
	t.Helper()
	return require(t, secureMariaDB).Port
}
