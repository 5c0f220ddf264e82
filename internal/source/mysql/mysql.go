// Package mysql is the kind of source that speaks MySQL's protocol: MySQL,
// MariaDB, AnalyticDB for MySQL and Lindorm's wide tables.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the mysql kind of source.
var Kind = &source.Kind{
	Name:    "mysql",
	Schemes: []string{"mysql", "mariadb", "analyticdb", "lindorm"},
	Example: "mysql://user:password@host:3306/database",
	Port:    "3306",
	Options: append(network.TLSOptions("true", "false", "skip-verify", "preferred"),
		source.Option{Name: "bind", Values: []string{"server", "client"}}),
	Check: check,
	Test:  test,
}

func check(s *source.Source) error {
	if u, _ := url.Parse(s.URL); s.Scheme == "lindorm" && u.Port() == "" {
		s.Port = "33060"
	}
	return network.CheckTLS(s)
}

// Config returns the driver's settings, which the caller may change before [Open].
func Config(s *source.Source) (config *mysql.Config, err error) {
	config = mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", s.Address(), s.Path
	config.User, config.Passwd = s.User, s.Password
	config.Timeout = network.ConnectTimeout
	config.Logger = &mysql.NopLogger{}
	bind := "server"
	if s.Scheme == "analyticdb" || s.Scheme == "lindorm" {
		bind = "client"
	}
	config.InterpolateParams = s.Option("bind", bind) == "client"
	mode := network.TLSMode(s, "preferred")
	config.AllowFallbackToPlaintext = mode == "preferred"
	config.TLS, err = network.TLS(s, mode)
	return config, err
}

// Open returns a pool with one connection made, or an error that names the cause.
func Open(ctx context.Context, s *source.Source, config *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, explain(s, err)
	}
	ctx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	db := sql.OpenDB(connector)
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(explain(s, err), db.Close())
	}
	return db, conn.Close()
}

// Kill ends a connection, and returns once the server no longer knows it. The
// driver only hangs up, which a busy server does not notice.
func Kill(db *sql.DB, id uint64) (err error) {
	const noSuchThread = 1094
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for pause := time.Millisecond; err == nil; pause = min(2*pause, time.Second) {
		if _, err = db.ExecContext(ctx, fmt.Sprint("KILL ", id)); err == nil {
			time.Sleep(pause)
		}
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && refusal.Number == noSuchThread {
		return nil
	}
	return err
}

func explain(s *source.Source, err error) error {
	var cause string
	if errors.Is(err, mysql.ErrNoTLS) {
		cause = network.NoTLS
	} else if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch refusal.Number {
		case 1045, 1698:
			cause = network.WrongPassword
		case 1049:
			cause = network.UnknownDatabase
		case 1044:
			cause = network.UnknownDatabase + ", or the user may not use it"
		}
	}
	return network.Explain(s, cause, err)
}

func test(ctx context.Context, s *source.Source) (version string, err error) {
	config, err := Config(s)
	if err != nil {
		return "", err
	}
	db, err := Open(ctx, s, config)
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, "SELECT version()").Scan(&version)
	return version, err
}
