// Package ssh is the kind of source that is an account on another machine.
//
// Nothing is sent to a machine, not even a password, until its key has matched
// one that the source names. There is no way to turn that check off.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the ssh kind of source.
var Kind = &source.Kind{
	Name:    "ssh",
	Schemes: []string{"ssh"},
	Example: "ssh://user@host:22?key_file=/path/to/id_ed25519&host_key=SHA256:...",
	Port:    "22",
	Options: []source.Option{
		{Name: "host_key"}, {Name: "known_hosts"},
		{Name: "key_file"}, {Name: "key", Secret: true}, {Name: "passphrase", Secret: true},
	},
	Check: check,
	Test: func(ctx context.Context, s *source.Source) (string, error) {
		client, err := Dial(ctx, s)
		if err != nil {
			return "", err
		}
		defer client.Close()
		return string(client.ServerVersion()), nil
	},
}

// check lets a source name no host key, as connecting is how its owner learns it.
func check(s *source.Source) error {
	file, key := s.Options["key_file"], s.Options["key"]
	switch {
	case s.User == "" || s.Password+file+key == "":
		return errors.New("it needs a user, and a password, key_file or key")
	case s.Path != "":
		return errors.New("its URL takes no path; give the task a dir instead")
	case file != "" && key != "":
		return errors.New("give only one of key_file and key")
	case file+key == "" && s.Options["passphrase"] != "":
		return errors.New("passphrase unlocks a key; give key_file or key too")
	case s.Options["host_key"] != "" && s.Options["known_hosts"] != "":
		return errors.New("give only one of host_key and known_hosts")
	case slices.ContainsFunc(fingerprints(s), func(text string) bool { return !strings.HasPrefix(text, "SHA256:") }):
		return errors.New("host_key takes fingerprints as ssh-keygen -l prints them, such as SHA256:uNiV..., separated by commas")
	}
	return nil
}

// fingerprints takes a space for the + that was pasted into the URL.
func fingerprints(s *source.Source) []string {
	return strings.FieldsFunc(strings.ReplaceAll(s.Options["host_key"], " ", "+"), func(r rune) bool { return r == ',' })
}

// Dial returns a client that has signed in, or an error that names the cause.
func Dial(ctx context.Context, s *source.Source) (*ssh.Client, error) {
	config := &ssh.ClientConfig{User: s.User}
	if err := cmp.Or(setLogin(config, s), setHostCheck(config, s)); err != nil {
		return nil, fmt.Errorf("source %q: %w", s.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address())
	if err != nil {
		return nil, network.Explain(s, "", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(conn, s.Address(), config)
	if err == nil {
		return ssh.NewClient(secured, channels, requests), nil
	}
	if distrust, ok := errors.AsType[untrusted](err); ok {
		return nil, network.Explain(s, "the host's key is not trusted", distrust)
	}
	if strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for it
		return nil, network.Explain(s, "the user, key or password was refused", err)
	}
	return nil, network.Explain(s, "", cmp.Or(ctx.Err(), err))
}

func setLogin(config *ssh.ClientConfig, s *source.Source) (err error) {
	pem := []byte(s.Options["key"])
	if path := s.Options["key_file"]; path != "" {
		if pem, err = os.ReadFile(path); err != nil {
			return fmt.Errorf("key_file: %w", err)
		}
	}
	if s.Options["key"]+s.Options["key_file"] != "" {
		signer, err := ssh.ParsePrivateKey(pem)
		if passphrase := s.Options["passphrase"]; passphrase != "" {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
		}
		if err != nil {
			return fmt.Errorf("read its private key: %w", err)
		}
		config.Auth = append(config.Auth, ssh.PublicKeys(signer))
	}
	if s.Password != "" {
		// Servers that use PAM often ask for the password as a question.
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{s.Password}, len(questions)), nil
		}
		config.Auth = append(config.Auth, ssh.Password(s.Password), ssh.KeyboardInteractive(answer))
	}
	return nil
}

type untrusted struct{ error }

func setHostCheck(config *ssh.ClientConfig, s *source.Source) error {
	// Ed25519 comes first, as with OpenSSH, so that both show the same fingerprint.
	config.HostKeyAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	verify := func(_ string, _ net.Addr, key ssh.PublicKey) error {
		switch pinned := fingerprints(s); {
		case len(pinned) == 0:
			return errors.New("the source names none")
		case !slices.Contains(pinned, ssh.FingerprintSHA256(key)):
			return errors.New("it differs from host_key, so this may be another machine")
		}
		return nil
	}
	advice := func(key ssh.PublicKey) string {
		return "set host_key=" + ssh.FingerprintSHA256(key) + " in the source's URL"
	}
	if path := s.Options["known_hosts"]; path != "" {
		hosts, err := knownhosts.NewDB(path)
		if err != nil {
			return fmt.Errorf("known_hosts: %w", err)
		}
		if known := hosts.HostKeyAlgorithms(s.Address()); len(known) > 0 {
			config.HostKeyAlgorithms = known
		}
		verify = hosts.HostKeyCallback()
		advice = func(key ssh.PublicKey) string {
			return fmt.Sprintf("put this line in %s: %s", path, knownhosts.Line([]string{s.Address()}, key))
		}
	}
	config.HostKeyCallback = func(address string, remote net.Addr, key ssh.PublicKey) error {
		if err := verify(address, remote, key); err != nil {
			return untrusted{fmt.Errorf("%w; the host shows the %s key %s; if `ssh-keygen -lf` of its own key in /etc/ssh agrees, %s",
				err, key.Type(), ssh.FingerprintSHA256(key), advice(key))}
		}
		return nil
	}
	return nil
}
