package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/store/postgres"
	"github.com/sealane-dev/sealane/internal/store/sqlite"
	"github.com/sealane-dev/sealane/internal/testserver"
)

// onEachDriver runs test with the address of an empty database of each kind.
func onEachDriver(t *testing.T, test func(t *testing.T, address string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a b?c#d%20é.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, testserver.Postgres(t)) })
}

func openDriver(t *testing.T, address string) store.Driver {
	t.Helper()
	open := sqlite.OpenBriefly // which does all that Open does, and writes to the log itself
	if strings.HasPrefix(address, "postgres://") {
		open = func(url string) (store.Driver, error) { return postgres.Open(t.Context(), url) }
	}
	driver, err := open(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { driver.Close() })
	return driver
}

var createThings = store.Write{SQL: `CREATE TABLE IF NOT EXISTS things (
	name TEXT PRIMARY KEY, size BIGINT NOT NULL, body BYTEA)`}

func insertThings(rows ...[]any) store.Write {
	return store.Write{SQL: "INSERT INTO things (name, size, body) VALUES (?, ?, ?)", Rows: rows}
}

func mustCommit(t *testing.T, driver store.Driver, writes ...store.Write) {
	t.Helper()
	if err := driver.Commit(t.Context(), writes); err != nil {
		t.Fatal(err)
	}
}

// wantColumn checks the answer to a query for one column.
func wantColumn[T any](t *testing.T, driver store.Driver, want []T, query string, args ...any) {
	t.Helper()
	var got []T
	err := driver.Query(t.Context(), query, args, func(scan store.Scan) error {
		got = append(got, *new(T))
		return scan(&got[len(got)-1])
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, %v; want %#v", query, got, err, want)
	}
}

func wantLocks(t *testing.T, driver store.Driver, names []string, want ...bool) {
	t.Helper()
	if got, err := driver.Lock(t.Context(), names); err != nil || !slices.Equal(got, want) {
		t.Fatalf("Lock(%.5q) = %v, %v; want %v", names, got, err, want)
	}
}

func TestDriverKeepsValues(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		driver := openDriver(t, address)
		mustCommit(t, driver, createThings,
			insertThings([]any{"", 0, nil}),
			insertThings([]any{"B", -1, []byte{}}, []any{"a'?\\{,}", int64(1) << 62, []byte{0, 255}}, []any{"é", 3, []byte(nil)}))
		if err := driver.Close(); err != nil {
			t.Fatal(err)
		}
		driver = openDriver(t, address)
		wantColumn(t, driver, []string{"", "B", "a'?\\{,}", "é"}, "SELECT name FROM things ORDER BY name")
		wantColumn(t, driver, []int64{0, -1, 1 << 62, 3}, "SELECT size FROM things ORDER BY name")
		wantColumn(t, driver, [][]byte{nil, {}, {0, 255}, nil}, "SELECT body FROM things ORDER BY name")
		wantColumn(t, driver, []int{-1}, "SELECT size FROM things WHERE (? = '' OR name = ?) AND size IN (?, ?) ORDER BY size LIMIT ?", "", "", 3, -1, 1)
		wantColumn(t, driver, []int{4}, "SELECT count(*) FROM things WHERE ? = 0 OR size < ?", 0, 0)
		wantColumn(t, driver, []int{4}, "SELECT count(*) FROM things WHERE ? > 0", int64(1)<<40)
		wantColumn(t, driver, []int64{1<<62 + 2}, "SELECT sum(size) FROM things")
	})
}

func TestDriverAppliesWritesInOrder(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		driver := openDriver(t, address)
		var many [][]any
		for i := range 2345 {
			many = append(many, []any{fmt.Sprint(i), i, make([]byte, 2000)}) // more than is sent at once
		}
		mustCommit(t, driver)
		mustCommit(t, driver, createThings, insertThings(many...), insertThings(),
			store.Write{SQL: "UPDATE things SET size = size * ? + ? WHERE name = '1'", Rows: [][]any{{2, 0}, {10, 1}}},
			store.Write{
				SQL:  "INSERT INTO things (name, size) VALUES (?, (? + 1) * 2) ON CONFLICT (name) DO UPDATE SET size = things.size + excluded.size",
				Rows: [][]any{{"2", 1}, {"3", 2}, {"new", 3}},
			},
			store.Write{SQL: "INSERT INTO things (name, size) VALUES (?, 0) ON CONFLICT (name) DO UPDATE SET size = ?", Rows: [][]any{{"4", 40}, {"5", 50}}},
			store.Write{SQL: "INSERT INTO things (name, size) VALUES (?, 0) ON CONFLICT DO NOTHING", Rows: [][]any{{"6"}, {"7"}}},
			store.Write{SQL: "DELETE FROM things WHERE name = ?", Rows: [][]any{{"8"}, {"9"}, {"none"}}})
		wantColumn(t, driver, []int{0, 21, 6, 9, 40, 50, 6, 7}, "SELECT size FROM things WHERE length(name) = 1 ORDER BY name")
		wantColumn(t, driver, []int{2344}, "SELECT count(*) FROM things")
	})
}

func TestDriverCommitsAllOrNothing(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		driver := openDriver(t, address)
		mustCommit(t, driver, createThings)
		wantLocks(t, driver, []string{"a"}, true)
		for _, bad := range []store.Write{insertThings([]any{"a", 2, nil}), {SQL: "DELETE FROM nowhere"}} {
			writes := []store.Write{insertThings([]any{"a", 1, nil}), bad, insertThings([]any{"x", 1, nil}, []any{"y", 1, nil})}
			if err := driver.Commit(t.Context(), writes); err == nil {
				t.Errorf("%s was accepted", bad.SQL)
			}
		}
		mustCommit(t, driver, insertThings([]any{"b", 1, nil}, []any{"c", 1, nil}))
		wantColumn(t, driver, []string{"b", "c"}, "SELECT name FROM things ORDER BY name")
		wantLocks(t, openDriver(t, address), []string{"a"}, false)
	})
}

func TestDriverTakesMoreStatementsThanItCaches(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		driver := openDriver(t, address)
		mustCommit(t, driver, createThings, insertThings([]any{"a", 0, nil}))
		var writes []store.Write
		for i := range 300 {
			writes = append(writes, store.Write{SQL: fmt.Sprintf("UPDATE things SET size = size + ? WHERE size <> -%d - 1", i), Rows: [][]any{{1}}})
		}
		mustCommit(t, driver, writes...)
		mustCommit(t, driver, writes...)
		wantColumn(t, driver, []int{600}, "SELECT size FROM things")
	})
}

func TestDriverStopsWhenTold(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		driver := openDriver(t, address)
		mustCommit(t, driver, createThings, insertThings([]any{"a", 1, nil}, []any{"b", 1, nil}))
		enough := errors.New("enough")
		if err := driver.Query(t.Context(), "SELECT name FROM things", nil, func(store.Scan) error { return enough }); !errors.Is(err, enough) {
			t.Errorf("Query = %v, want the row's error", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := driver.Commit(ctx, []store.Write{{SQL: "DELETE FROM things"}}); !errors.Is(err, context.Canceled) {
			t.Errorf("Commit = %v, want it cancelled", err)
		}
		wantColumn(t, driver, []int{2}, "SELECT count(*) FROM things")
		driver.Close()
		if err := driver.Commit(t.Context(), []store.Write{{SQL: "DELETE FROM things"}}); err == nil {
			t.Error("a closed driver committed")
		}
	})
}

func TestDriverLocks(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		first, second := openDriver(t, address), openDriver(t, address)
		wantLocks(t, first, []string{"a", "b", "a"}, true, true, false)
		wantLocks(t, first, []string{"b"}, false)
		wantLocks(t, second, []string{"a", "c", "b"}, false, true, false)
		if err := first.Unlock(t.Context(), []string{"a", "c"}); err != nil {
			t.Fatal(err)
		}
		wantLocks(t, second, []string{"a", "b"}, true, false)
		wantLocks(t, first, []string{"c"}, false)
		first.Close()
		wantLocks(t, second, []string{"b"}, true)
	})
}

// inOtherProcess returns a command that runs the calling test alone, with the
// address in DRIVER_TEST_ADDRESS.
func inOtherProcess(t *testing.T, address string) *exec.Cmd {
	name, _, _ := strings.Cut(t.Name(), "/")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
	cmd.Env = append(os.Environ(), "DRIVER_TEST_ADDRESS="+address)
	return cmd
}

func TestDriverLocksDieWithTheirProcess(t *testing.T) {
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("run/", i)
	}
	all := slices.Repeat([]bool{true}, len(names))
	if address := os.Getenv("DRIVER_TEST_ADDRESS"); address != "" {
		wantLocks(t, openDriver(t, address), names, all...)
		fmt.Println("locked")
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	onEachDriver(t, func(t *testing.T, address string) {
		holder := inOtherProcess(t, address)
		_, inErr := holder.StdinPipe()
		out, outErr := holder.StdoutPipe()
		if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
			t.Fatal(err)
		}
		if line, _ := bufio.NewReader(out).ReadString('\n'); line != "locked\n" {
			t.Fatalf("the other process said %q", line)
		}
		driver := openDriver(t, address)
		wantLocks(t, driver, names, make([]bool, len(names))...)
		_ = holder.Process.Kill()
		_ = holder.Wait()
		// A server learns of the death a moment later.
		for left := names; len(left) > 0; {
			taken, err := driver.Lock(t.Context(), left)
			if err != nil {
				t.Fatal(err)
			}
			var still []string
			for i, name := range left {
				if !taken[i] {
					still = append(still, name)
				}
			}
			left = still
		}
	})
}

func TestDriversCreateAndWriteAtOnce(t *testing.T) {
	const processes, commits = 6, 20
	if address := os.Getenv("DRIVER_TEST_ADDRESS"); address != "" {
		for i := range commits {
			driver, name := openDriver(t, address), fmt.Sprint(os.Getpid(), "/", i)
			mustCommit(t, driver, createThings, store.Write{SQL: "CREATE INDEX IF NOT EXISTS by_size ON things (size)"},
				insertThings([]any{name, i, nil}))
			wantColumn(t, driver, []int{i}, "SELECT size FROM things WHERE name = ?", name)
			driver.Close()
		}
		return
	}
	onEachDriver(t, func(t *testing.T, address string) {
		var running sync.WaitGroup
		for range processes {
			running.Go(func() {
				if out, err := inOtherProcess(t, address).CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, out)
				}
			})
		}
		running.Wait()
		wantColumn(t, openDriver(t, address), []int{processes * commits}, "SELECT count(*) FROM things")
	})
}

func TestSQLiteRecoversCommitsFromBeforeAndAfterItsLogWasPadded(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	unpadded, err := sqlite.Open(filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer unpadded.Close()
	mustCommit(t, unpadded, createThings, insertThings([]any{"before", 1, nil}))
	mustCommit(t, openDriver(t, filepath.Join(dir, "db")), insertThings([]any{"after", 2, nil}))
	if err := os.CopyFS(crashed, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	wantColumn(t, openDriver(t, filepath.Join(crashed, "db")), []string{"before", "after"}, "SELECT name FROM things ORDER BY size")
}

func TestSQLiteFilesArePrivateAndFew(t *testing.T) {
	dir := t.TempDir()
	driver := openDriver(t, filepath.Join(dir, "a?b.db"))
	mustCommit(t, driver, createThings)
	for i := range 1000 {
		wantLocks(t, driver, []string{fmt.Sprint(i)}, true)
	}
	if locks, _ := os.ReadDir(filepath.Join(dir, "a?b.db.locks")); len(locks) > 64 {
		t.Errorf("there are %d lock files", len(locks))
	}
	wantFiles := func(want ...string) {
		t.Helper()
		entries, _ := os.ReadDir(dir)
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Name())
			if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", entry.Name(), info.Mode())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("files are %q, want %q", got, want)
		}
	}
	wantFiles("a?b.db", "a?b.db-shm", "a?b.db-wal", "a?b.db.locks")
	driver.Close()
	wantFiles("a?b.db", "a?b.db.locks")
}

func TestPostgresDriverIsFencedOnceItLosesItsLocks(t *testing.T) {
	url := testserver.Postgres(t)
	old := openDriver(t, url)
	wantLocks(t, old, []string{"leader"}, true)
	mustCommit(t, old, createThings, insertThings([]any{"before", 0, nil}))
	testserver.RestartPostgres(t)

	successor := openDriver(t, url)
	wantLocks(t, successor, []string{"leader"}, true)
	for range 3 {
		if err := old.Commit(t.Context(), []store.Write{insertThings([]any{"after", 0, nil})}); err == nil {
			t.Fatal("the old driver committed")
		}
	}
	wantColumn(t, successor, []string{"before"}, "SELECT name FROM things")
}

func TestPostgresDriverSession(t *testing.T) {
	url := testserver.Postgres(t)
	driver := openDriver(t, url+"&synchronous_commit=off")
	mustCommit(t, driver, createThings, store.Write{SQL: "CREATE SCHEMA other"},
		store.Write{SQL: "INSERT INTO things (name, size) VALUES (current_setting('synchronous_commit'), 0)"},
		insertThings([]any{"x\x00\xff", 0, nil}))
	wantColumn(t, driver, []string{"on", "x\uFFFD\uFFFD"}, "SELECT name FROM things ORDER BY name")

	if _, err := driver.Lock(t.Context(), make([]string, 100_000)); err == nil || !strings.Contains(err.Error(), "max_locks_per_transaction") {
		t.Errorf("Lock of too many names = %v", err)
	}
	wantLocks(t, driver, []string{"a"}, true)
	wantLocks(t, openDriver(t, url+"&search_path=other"), []string{"a"}, true)
	if _, err := postgres.Open(t.Context(), url+"&search_path=absent"); err == nil || !strings.Contains(err.Error(), "search_path") {
		t.Errorf("Open without a schema = %v", err)
	}
}

func TestPostgresDriverHidesPasswords(t *testing.T) {
	_, place, _ := strings.Cut(testserver.Postgres(t), "@")
	for _, url := range []string{
		"postgres://nobody:hunter2@" + place,
		"postgres://nobody:hunter2@" + place + "&connect_timeout=soon",
		"postgres://nobody:%hunter2@" + place,
		"postgres://nobody:a@hunter2@" + place,
		"postgres://nobody:a/hunter2@" + place,
		"postgres://nobody@" + place + "&password=hunter2",
		"password = hunter2 port=none",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%s) = %v", url, err)
		}
	}
}
