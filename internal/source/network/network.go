// Package network holds what the kinds of source that dial have in common:
// their TLS options, and plain words for why a connection failed.
package network

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
)

// ConnectTimeout bounds connecting and signing in.
const ConnectTimeout = 30 * time.Second

// TLSOptions returns the options that [TLS] reads. modes are the values of the
// option tls, among true, false, skip-verify and preferred.
func TLSOptions(modes ...string) []source.Option {
	return []source.Option{{Name: "tls", Values: modes}, {Name: "tls_ca"}, {Name: "tls_cert"}, {Name: "tls_key"}}
}

// TLSMode returns the option tls. Without it, naming a certificate means true.
func TLSMode(s *source.Source, fallback string) string {
	if s.Options["tls_ca"]+s.Options["tls_cert"] != "" {
		fallback = "true"
	}
	return s.Option("tls", fallback)
}

// CheckTLS refuses options that would have no effect.
func CheckTLS(s *source.Source) error {
	switch mode := TLSMode(s, "true"); {
	case (s.Options["tls_cert"] == "") != (s.Options["tls_key"] == ""):
		return errors.New("tls_cert and tls_key go together; give both")
	case mode != "true" && s.Options["tls_ca"] != "", mode == "false" && s.Options["tls_cert"] != "":
		return fmt.Errorf("tls=%s would leave a certificate unused; write tls=true", mode)
	}
	return nil
}

// TLS returns the settings for a mode, or nil for false. Only true checks who the server is.
func TLS(s *source.Source, mode string) (*tls.Config, error) {
	if mode == "false" {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.Host, InsecureSkipVerify: mode != "true"}
	if path := s.Options["tls_ca"]; path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca: %s holds no PEM certificate", path)
		}
	}
	if path := s.Options["tls_cert"]; path != "" {
		certificate, err := tls.LoadX509KeyPair(path, s.Options["tls_key"])
		if err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// Causes that only a kind's own driver can tell.
const (
	WrongPassword   = "the user or password was refused"
	UnknownDatabase = "the database does not exist"
	NoTLS           = "the server does not offer TLS"
)

// Explain puts the source and the cause before the error of a failed
// connection. If cause is empty, it looks for one in the network's errors.
func Explain(s *source.Source, cause string, err error) error {
	if cause == "" {
		cause = causeOf(err)
	}
	return fmt.Errorf("source %q at %s: %s: %w", s.Name, s.Address(), cause, err)
}

func causeOf(err error) string {
	timeout, _ := errors.AsType[net.Error](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case is[*net.DNSError](err):
		return "DNS cannot find the host; check its name"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused; check the port, and that the server is running"
	case errors.Is(err, context.DeadlineExceeded), timeout != nil && timeout.Timeout():
		return "the connection timed out; check the address, firewalls and the server's allow list"
	case is[*tls.CertificateVerificationError](err):
		return "the server's TLS certificate is not trusted; check the host's name, and name the authority that signed it"
	case is[tls.RecordHeaderError](err):
		return NoTLS
	case operation != nil && operation.Op == "remote error": // how crypto/tls reports an alert
		return "the server refused the TLS handshake"
	}
	return "cannot connect"
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
