package source_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/hive"
	"github.com/sealane-dev/sealane/internal/source/mysql"
	"github.com/sealane-dev/sealane/internal/source/network"
	"github.com/sealane-dev/sealane/internal/source/postgres"
	"github.com/sealane-dev/sealane/internal/source/sqlite"
	"github.com/sealane-dev/sealane/internal/testserver"
)

var kinds = source.Kinds{mysql.Kind, postgres.Kind, sqlite.Kind, hive.Kind}

func parse(t *testing.T, url string) *source.Source {
	t.Helper()
	s, err := kinds.Parse("my-db", url)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParts(t *testing.T) {
	const url = "postgres://ann:p%40ss@[::1]/sales%20eu?sslpassword=key"
	s := parse(t, url)
	want := []string{"MY_DB_HOST=::1", "MY_DB_PORT=5432", "MY_DB_USER=ann", "MY_DB_PASSWORD=p@ss", "MY_DB_DATABASE=sales eu", "MY_DB_URL=" + url}
	if !slices.Equal(s.Env(), want) || !slices.Equal(s.Secrets(), []string{"p@ss", "key"}) {
		t.Errorf("the environment is %q, and the secrets %q", s.Env(), s.Secrets())
	}
	if got := s.String(); got != "postgres://ann:xxxxx@[::1]/sales%20eu?sslpassword=xxxxx" {
		t.Errorf("it is shown as %s", got)
	}
	for url, want := range map[string]string{
		"lindorm://h/db": "h:33060 true", "analyticdb://h": "h:3306 true", "mysql://h:1": "h:1 false", "mysql://h?bind=client": "h:3306 true",
	} {
		config, err := mysql.Config(parse(t, url))
		if got := fmt.Sprint(config.Addr, " ", config.InterpolateParams); err != nil || got != want {
			t.Errorf("%s has the address and client binding %s (%v), want %s", url, got, err, want)
		}
	}
}

func TestBadURLs(t *testing.T) {
	for url, want := range map[string]string{
		"mysq://u:sesame@h/db":                     `did you mean "mysql"`,
		"u:sesame@h/db":                            "known scheme",
		"mysql:u:sesame@h":                         "malformed",
		"mysql://u:sesame#1@h/db":                  "%23 for #",
		"mysql://u:12/sesame@h/db":                 "%2F for /",
		"mysql://u:12?sesame@h/db":                 "%3F for ?",
		"mysql://u:sesame%@h/db":                   "%25 for %",
		"mysql://u:sesame":                         "malformed",
		"mysql://u:sesame@/db":                     "names no host",
		"mysql://u:sesame@h:70000":                 "port is over",
		"mysql://u:sesame@h?tsl=true":              `did you mean "tls"`,
		"mysql://u:sesame@h?password=sesame":       `no option "password"`,
		"mysql://u:sesame@h?tls=yes":               "choose from true, false",
		"mysql://u:sesame@h?tls=true&tls=false":    "given twice",
		"mysql://u:sesame@h?tls=false&tls_ca=x":    "unused",
		"mysql://u:sesame@h?tls_cert=x":            "give both",
		"postgres://u:sesame@h?sslmode=verifyfull": `did you mean "verify-full"`,
		"hive://u:sesame@h?http_path=x":            "needs transport=http",
		"sqlite:":                                  "must hold a path",
	} {
		if _, err := kinds.Parse("db", url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q and no password", url, err, want)
		}
	}
}

// wantTests gives, by URL, what a connection test must say.
func wantTests(ctx context.Context, t *testing.T, cases map[string]string) {
	t.Helper()
	for url, want := range cases {
		s := parse(t, url)
		got, err := s.Kind.Test(ctx, s)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%s: got %q, want %q and no password", url, got, want)
		}
	}
}

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("@127.0.0.1:", testserver.SecureMariaDB(t))
	good := "mysql://root:" + url.QueryEscape(testserver.Password) + address
	wantTests(t.Context(), t, map[string]string{
		good:                      "MariaDB",
		good + "?tls=skip-verify": "MariaDB",
		good + "?tls_ca=" + write(t, testserver.Certificate()): "MariaDB",
		good + "?tls_ca=" + write(t, nil):                      "holds no PEM certificate",
		good + "?tls=true":                                     "certificate is not trusted",
		good + "?tls=false":                                    "Access denied",
		good + "/nowhere":                                      network.UnknownDatabase,
		"mysql://root:sesame" + address:                        network.WrongPassword,
	})
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("@127.0.0.1:", testserver.SecurePostgres(t))
	good := "postgres://postgres:" + url.QueryEscape(testserver.Password) + address
	wantTests(t.Context(), t, map[string]string{
		good + "/template1": "PostgreSQL ",
		good + "/template1?sslmode=verify-full&sslrootcert=" + write(t, testserver.Certificate()): "PostgreSQL ",
		good + "/template1?sslmode=verify-full":                                                   "certificate is not trusted",
		good + "/template1?sslmode=disable":                                                       "does not let this user in",
		good + "/nowhere":                                                                         network.UnknownDatabase,
		"postgres://postgres:sesame" + address + "/template1":                                     network.WrongPassword,
	})
}

func TestSQLite(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "a b.db")
	wantTests(t.Context(), t, map[string]string{
		"sqlite://" + write(t, nil):                                "SQLite 3",
		"sqlite:" + missing + "?mode=ro":                           "cannot open " + missing,
		"sqlite:" + write(t, []byte(strings.Repeat("text", 1000))): "not a database",
	})
}

func TestHiveOverHTTP(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+password+r.URL.Path == "annsesame/gateway" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	url := "hive://ann:sesame@" + server.Listener.Addr().String()
	wantTests(t.Context(), t, map[string]string{
		url + "?transport=http&http_path=gateway&tls_ca=" + write(t, testserver.Certificate()): network.WrongPassword,
		url + "?transport=http&tls=true": "certificate is not trusted",
		url + "?tls=true":                "certificate is not trusted",
	})
}

func TestNetworkFailures(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	wantAll := func(limit time.Duration, want string) {
		for _, scheme := range []string{"mysql", "postgres", "hive"} {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			wantTests(ctx, t, map[string]string{scheme + "://u:sesame@" + silent.Addr().String(): want})
			cancel()
		}
	}
	wantAll(50*time.Millisecond, "the connection timed out")
	silent.Close()
	wantAll(time.Minute, "the connection was refused")
	// The resolver refuses a name with an empty label without asking anyone.
	for _, scheme := range []string{"mysql", "postgres", "hive"} {
		wantTests(t.Context(), t, map[string]string{scheme + "://u:sesame@no..host": "DNS cannot find the host"})
	}
}
