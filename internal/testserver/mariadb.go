package testserver

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
)

var sharedMariaDB = sync.OnceValues(StartMariaDB)

// StartMariaDB starts a server of the caller's own, like that of [MariaDB].
func StartMariaDB() (*Server, error) { return start(mariaDBRecipe()) }

func mariaDBRecipe() recipe {
	const options = ` --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --skip-name-resolve` +
		` --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 --debug-no-sync`
	return recipe{
		program: "mariadbd", usualFolders: "/usr/sbin",
		create:     `mariadb-install-db` + options + ` --auth-root-authentication-method=normal --skip-test-db`,
		serve:      `"$BIN/mariadbd"` + options + ` --bind-address=127.0.0.1 --port=$PORT --socket=socket --character-set-server=utf8mb4`,
		stopSignal: "KILL",
		ping:       awaitGreeting,
	}
}

// MariaDB returns the port on 127.0.0.1 of a server that lets root in without a
// password. Tests share it, so each should create a database of its own.
func MariaDB(t testing.TB) int {
	t.Helper()
	return require(t, sharedMariaDB).Port
}

// awaitGreeting waits for a first byte, since the server listens before it is ready.
func awaitGreeting(ctx context.Context, port int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, err = conn.Read(make([]byte, 1))
	return err
}
