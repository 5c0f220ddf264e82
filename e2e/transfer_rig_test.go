package e2e

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/sealane-dev/sealane/internal/testserver"
)

// A tableStore is an empty database, which the box's commands know as a source named after its kind.
type tableStore struct {
	*box
	url string
	db  *sql.DB
}

func (b *box) tableStore(kind string) *tableStore { return b.tableStoreAt(kind, testserver.MariaDB) }

func (b *box) tableStoreAt(kind string, mariaDB func(testing.TB) int) *tableStore {
	s, driver, address := &tableStore{box: b}, kind, ""
	switch kind {
	case "mysql":
		port, name := mariaDB(b.t), "t"+strings.ToLower(rand.Text())
		s.url, address = fmt.Sprintf("mysql://root@127.0.0.1:%d/%s", port, name), fmt.Sprintf("root@tcp(127.0.0.1:%d)/", port)
		server, err := sql.Open(driver, address)
		b.must(err)
		_, err = server.Exec("CREATE DATABASE " + name)
		b.must(err)
		b.must(server.Close())
		address += name + "?multiStatements=true&time_zone=%27%2B00:00%27"
	case "postgres":
		s.url = testserver.Postgres(b.t)
		driver, address = "pgx", s.url+"&timezone=UTC"
	case "sqlite":
		s.url, address = "sqlite://"+b.path("store.db"), b.path("store.db")+"?_pragma=busy_timeout(30000)"
	}
	var err error
	s.db, err = sql.Open(driver, address)
	b.must(err)
	b.t.Cleanup(func() { s.db.Close() })
	b.env = append(b.env, "SEALANE_SOURCE_"+strings.ToUpper(kind)+"="+s.url)
	return s
}

func (s *tableStore) exec(script string) *tableStore {
	s.t.Helper()
	_, err := s.db.Exec(script)
	s.must(err)
	return s
}

// rows gives a result as "1|a 2|NULL".
func (s *tableStore) rows(query string) string {
	s.t.Helper()
	result, err := s.db.Query(query)
	s.must(err)
	defer result.Close()
	names, _ := result.Columns()
	var lines []string
	for result.Next() {
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		s.must(result.Scan(targets...))
		for i, value := range values {
			if names[i] = value.String; !value.Valid {
				names[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(names, "|"))
	}
	s.must(result.Err())
	return strings.Join(lines, " ")
}

func (s *tableStore) want(query, want string) {
	s.t.Helper()
	if got := s.rows(query); got != want {
		s.t.Errorf("%s gives\n%q, want\n%q", query, got, want)
	}
}

// transfer runs one, given by its keys.
func (b *box) transfer(status int, keys string) result {
	b.t.Helper()
	b.write("copy.yaml", "tasks: {copy: {transfer: {"+keys+"}}}")
	return b.run(status, "run", "copy.yaml")
}

// ends returns a table or file of each kind, by its name. The schema is that of the tables.
func (b *box) ends(schema map[string]string, kinds ...string) func(kind, name string) string {
	stores := map[string]*tableStore{}
	for _, kind := range kinds {
		if schema[kind] != "" && stores[kind] == nil {
			stores[kind] = b.tableStore(kind)
		} else if strings.HasPrefix(kind, "s3") {
			b.env = append(b.env, "SEALANE_SOURCE_S3="+testserver.S3(b.t))
		}
	}
	return func(kind, name string) string {
		if s := stores[kind]; s != nil {
			s.exec(fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", name, schema[kind]))
			return fmt.Sprintf("source: %s, table: %s", kind, name)
		} else if system, extension, remote := strings.Cut(kind, "-"); remote {
			return fmt.Sprintf("source: %s, path: '%s.%s'", system, name, extension)
		}
		return fmt.Sprintf("path: '%s.%s'", name, kind)
	}
}

func eachKind(t *testing.T, kinds []string, test func(b *box, kind string)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(newBox(t), kind) })
	}
}
