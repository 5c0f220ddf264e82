// Package source is the contract of a source: a name for a connection to a
// database, file system or service, with its secrets. It does no I/O.
//
// A source is written as a URL, whose scheme names its [Kind]. No error from
// this package holds a secret, and a [Source] prints without them. Its users
// must keep them out of errors, logs and process arguments too.
package source

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Source is a URL that its kind has checked. Its parts are decoded.
type Source struct {
	Name           string
	Kind           *Kind
	Scheme         string
	User, Password string
	Host, Port     string // Port is the kind's default if the URL has none
	// Path is what follows the host and its slash: a database, bucket or folder.
	// For a kind without a host it is all that follows the scheme.
	Path    string
	Options map[string]string
	// Within holds the secrets that the kind's Check found inside a secret option.
	Within []string
	// URL is the source as it was given, secrets included.
	URL string
}

// Address returns host:port, or only the host if there is no port.
func (s *Source) Address() string {
	host := s.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.TrimSuffix(host+":"+s.Port, ":")
}

// Hidden stands for a secret, as it does for [url.URL.Redacted].
const Hidden = "xxxxx"

// String returns the URL with its secrets hidden.
func (s *Source) String() string {
	u, _ := url.Parse(s.URL) // as it has before
	query := u.Query()
	for _, option := range s.Kind.Options {
		if option.Secret && query.Has(option.Name) {
			query.Set(option.Name, Hidden)
			u.RawQuery = query.Encode()
		}
	}
	return u.Redacted()
}

// Secrets returns the password and the values of secret options.
func (s *Source) Secrets() []string {
	secrets := append([]string{s.Password}, s.Within...)
	for _, option := range s.Kind.Options {
		if option.Secret {
			secrets = append(secrets, s.Options[option.Name])
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// Env returns the source's settings as NAME=value pairs, such as WAREHOUSE_HOST=db1.
func (s *Source) Env() []string {
	prefix := Variable(s.Name) + "_"
	return []string{
		prefix + "HOST=" + s.Host, prefix + "PORT=" + s.Port,
		prefix + "USER=" + s.User, prefix + "PASSWORD=" + s.Password,
		prefix + "DATABASE=" + s.Path, prefix + "URL=" + s.URL,
	}
}

// Option returns an option's value, or its default.
func (s *Source) Option(name, fallback string) string { return cmp.Or(s.Options[name], fallback) }

// Variable spells a source's name as part of an environment variable's.
func Variable(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// CheckName does not repeat the name, which may be a URL in the wrong place.
func CheckName(name string) error {
	const maxName = 64
	if len(name) > maxName || !validName.MatchString(name) {
		return fmt.Errorf("a source's name is a letter, then letters, digits, _ and -, up to %d in all, such as warehouse", maxName)
	}
	return nil
}

// CheckAliases checks a map from the names that tasks use to a server's.
func CheckAliases(aliases map[string]string) error {
	for alias, name := range aliases {
		if err := cmp.Or(CheckName(alias), CheckName(name)); err != nil {
			return fmt.Errorf("sources maps names to names, not to URLs: %w", err)
		}
	}
	return nil
}
