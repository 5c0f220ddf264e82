package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sealane-dev/sealane/internal/testserver"
	"github.com/sealane-dev/sealane/internal/worker"
)

// A server is `sealane serve` on the box's data folder, and on a free port.
type server struct {
	*process
	url string
}

// serve returns once the server is ready. Its workers end with the test.
func (b *box) serve(args ...string) server {
	b.t.Helper()
	// Cleanups run last first, so this follows the server's end.
	b.t.Cleanup(b.stopWorkers)
	p := b.start(append([]string{"serve", "--listen=127.0.0.1:0"}, args...)...)
	return server{p, p.awaitOutput(`ready at (\S+)\n`)[1]}
}

func (s server) kill() {
	s.t.Helper()
	s.signal(syscall.SIGKILL)
	s.wait(killed)
}

// stopWorkers relies on a worker's leaving when its folder is gone and its tasks
// have ended. The lock on its guard shows when it has.
func (b *box) stopWorkers() {
	b.write("test-over", "")
	dirs, _ := filepath.Glob(filepath.Join(b.data, "workers", "*"))
	for _, dir := range dirs {
		aside := filepath.Join(filepath.Dir(b.data), filepath.Base(dir))
		b.must(os.Rename(dir, aside))
		b.await("the end of a worker", func() bool {
			guard, err := worker.TryGuard(aside)
			if err == nil {
				guard.Remove()
			}
			return err == nil
		})
	}
}

// project applies files, given as name and text in turn, as the project p. Their
// scripts have the box's folder as $BOX, and `$AWAIT FILE` waits for a file there.
func (b *box) project(files ...string) result {
	b.t.Helper()
	b.write("await", fmt.Sprintf(`cd %q; until [ -e "$1" ] || [ -e test-over ]; do sleep 0.01; done`, b.dir))
	for i := 0; i < len(files); i += 2 {
		b.write("p/"+files[i], strings.NewReplacer("$BOX", b.dir, "$AWAIT", "sh "+b.path("await")).Replace(files[i+1]))
	}
	return b.run(0, "apply", "p", "--project", "p")
}

// do runs a command whose arguments have no spaces.
func (b *box) do(status int, line string) result {
	b.t.Helper()
	return b.run(status, strings.Fields(line)...)
}

func (b *box) awaitPID(name string) int {
	b.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(b.awaitFile(name)))
	b.must(err)
	return pid
}

// onBothStores runs a story with SQLite, and again with PostgreSQL.
func onBothStores(t *testing.T, story func(*box)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { story(newBox(t)) })
	t.Run("postgres", func(t *testing.T) {
		b := newBox(t)
		b.env = append(b.env, "SEALANE_DB="+testserver.Postgres(t))
		story(b)
	})
}
