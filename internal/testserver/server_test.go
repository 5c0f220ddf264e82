package testserver_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealane-dev/sealane/internal/testserver"
)

func TestServersGoWithAKilledTest(t *testing.T) {
	if os.Getenv("TESTSERVER_VICTIM") != "" {
		query := exec.Command("mariadb", "--no-defaults", "-h127.0.0.1", "-uroot", "-P", strconv.Itoa(testserver.MariaDB(t)), "-e", "CREATE DATABASE mine")
		if out, err := query.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		fmt.Print(testserver.Postgres(t))
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	// Unlike t.TempDir, this can be reached by the user that servers run as.
	temp, err := os.MkdirTemp("", "victim")
	if err != nil || os.Chmod(temp, 0o777) != nil {
		t.Fatalf("make %s: %v", temp, err)
	}
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "TESTSERVER_VICTIM=yes", "TMPDIR="+temp)
	out, ended := victim.Output()
	for deadline := time.Now().Add(time.Minute); os.Remove(temp) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the servers left files in %s", temp)
		}
	}
	if ended == nil {
		t.Skip("this test needs PostgreSQL and MariaDB, and one is not installed")
	}
	if !strings.HasPrefix(string(out), "postgres://") {
		t.Fatalf("%v: %s", ended, out)
	}
	if _, err := pgconn.Connect(t.Context(), string(out)); err == nil {
		t.Error("PostgreSQL still answers")
	}
}
