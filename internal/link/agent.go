package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/worker"
)

// redial is the pause between tries to reach the server.
const redial = 20 * time.Millisecond

// A WorkerConfig is what the process that a [Local] starts needs.
type WorkerConfig struct {
	ID, Data string // from the arguments --local and --data
	Types    task.Types
	Kinds    source.Kinds
	Log      *slog.Logger
	// Linger is how long it stays when idle and without a server. Default: a minute.
	Linger time.Duration
}

// An agent is the worker's end of the protocol.
type agent struct {
	WorkerConfig
	hands *worker.Worker

	mu       sync.Mutex
	running  map[task.ID]bool
	results  *results // an attempt is held while it is here or in running
	wire     *wire    // nil between connections
	draining bool
	keeps    map[int]*keep // those not yet answered, by serial
	lastKeep int
}

// RunWorker is all that the process started by a [Local] does. When ctx ends
// it drains: it finishes what it has and takes nothing new.
func RunWorker(ctx context.Context, config WorkerConfig) error {
	dir := workerDir(config.Data, config.ID)
	guard, err := worker.InheritGuard(dir, guardFD)
	if err != nil {
		return fmt.Errorf("%w; a local worker is started by `sealane serve`", err)
	}
	defer guard.File.Close()
	// From here the socket has a short name, however long the folder's is.
	if err := os.Chdir(dir); err != nil {
		return err
	}
	a := &agent{WorkerConfig: config, running: map[task.ID]bool{}, keeps: map[int]*keep{}}
	if a.results, err = createResults(dir); err != nil {
		return err
	}
	a.hands = worker.New(worker.Config{
		Types: config.Types, Kinds: config.Kinds, Scratch: guard.Scratch, Guard: guard.File, Logs: filepath.Join(config.Data, "logs"),
		Folder: newCopier(config.Data, config.ID).folder, Report: a.report, Keep: a.keep,
	})
	defer context.AfterFunc(ctx, a.drain)()

	for needed := time.Now(); ; time.Sleep(redial) {
		dismissed := false
		if conn, err := net.Dial("unix", socketFile); err == nil {
			dismissed, needed = a.converse(newWire(conn)), time.Now()
		}
		_, err := os.Stat(dir)
		homeless := errors.Is(err, fs.ErrNotExist)

		a.mu.Lock()
		busy, draining := len(a.running) > 0, a.draining
		a.mu.Unlock()
		if busy {
			needed = time.Now()
		} else if dismissed || draining || homeless || time.Since(needed) > cmp.Or(config.Linger, time.Minute) {
			// A server that is stopping waits for the hang-up, and so for all of this.
			defer a.hangUp()
			a.hands.Close()
			return a.results.leave()
		}
		a.hangUp()
	}
}

// converse serves one connection, and reports whether the server said bye.
// Once it has returned nothing more is started, so the next hello is true.
func (a *agent) converse(w *wire) (bye bool) {
	a.greet(w)
	go beat(w)
	for drained := false; ; {
		m, err := w.receive()
		if err != nil || m.Bye {
			return err == nil
		}
		if m.Refusal != "" {
			a.Log.Error("the server refuses this worker", "reason", m.Refusal)
			a.refuseKeeps(m.Refusal)
			a.drain()
			time.Sleep(time.Second) // only another server would answer otherwise
			return false
		}
		drained = drained || m.Drain
		if holds := a.obey(m); drained && holds == 0 {
			return false
		}
	}
}

func (a *agent) greet(w *wire) {
	a.mu.Lock()
	defer a.mu.Unlock()
	h := &hello{Version: version, Worker: a.ID, Slots: math.MaxInt32}
	if a.draining {
		h.Slots = 0
	}
	h.Holds = slices.AppendSeq(slices.Collect(maps.Keys(a.running)), maps.Keys(a.results.held))
	a.wire = w
	w.send(message{Hello: h})
	for _, held := range a.results.held {
		w.send(message{Result: held.result})
	}
	for _, k := range a.keeps {
		w.send(message{Keep: k})
	}
}

func beat(w *wire) {
	for pause(w.open, heartbeat) == nil {
		w.send(message{})
	}
}

// obey returns how many attempts are held afterwards.
func (a *agent) obey(m message) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case m.Start != nil:
		a.running[m.Start.ID] = true
		a.hands.Start(*m.Start)
	case m.Stop != nil:
		a.hands.Stop(*m.Stop)
	case m.Ack != nil:
		a.warn(a.results.forget(*m.Ack))
	case m.Kept != nil:
		a.answerKeep(*m.Kept)
	case m.Drain:
		a.draining = true
	}
	return len(a.running) + len(a.results.held)
}

func (a *agent) report(result task.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.running, result.ID)
	a.warn(a.results.add(&result))
	if a.wire != nil {
		a.wire.send(message{Result: &result})
	}
}

func (a *agent) warn(err error) {
	if err != nil {
		a.Log.Warn("results are held in memory only, and would not survive this worker", "error", err)
	}
}

// drain hangs up, so that the next hello tells the server.
func (a *agent) drain() {
	a.mu.Lock()
	a.draining = true
	a.mu.Unlock()
	a.hangUp()
}

func (a *agent) hangUp() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.wire != nil {
		a.wire.close(nil)
		a.wire = nil
	}
}

// pause sleeps, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
