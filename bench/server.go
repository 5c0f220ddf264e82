package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealane-dev/sealane/internal/api"
	"github.com/sealane-dev/sealane/internal/control"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/server"
)

const (
	serverRuns    = 200
	tasksOfRun    = 3
	serverClients = 16
)

// A serverSample is one life of a server, on an empty data folder.
type serverSample struct {
	ready, runs, make    time.Duration
	serverPSS, workerPSS int // idle, in KiB; 0 where the system does not say
}

// serverSuite times runs that are started over HTTP, beside `make -j16`.
func serverSuite(b *bench) error {
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = serverClients
	workflow, makefile := filepath.Join(b.dir, "w.yaml"), filepath.Join(b.dir, "Makefile")
	if err := errors.Join(os.WriteFile(workflow, fmt.Appendf(graph{"chain", tasksOfRun}.yaml(), "concurrency: {limit: %d}\n", serverRuns), 0o600),
		os.WriteFile(makefile, graph{"wide", serverRuns * tasksOfRun}.makefile(), 0o600)); err != nil {
		return err
	}
	samples := make([]serverSample, b.repeat)
	for i := range samples {
		if err := b.measureServer(workflow, &samples[i]); err != nil {
			return err
		}
		theirs, err := b.measure("", "make", "-j16", "--no-builtin-rules", "--file", makefile)
		if samples[i].make = theirs.wall; err != nil {
			return err
		}
	}
	ms := func(of func(serverSample) time.Duration) float64 { return median(samples, of).Seconds() * 1e3 }
	mb := func(of func(serverSample) int) float64 { return float64(median(samples, of)) * 1024 / 1e6 }
	ours, theirs := ms(func(s serverSample) time.Duration { return s.runs }), ms(func(s serverSample) time.Duration { return s.make })
	fmt.Println("| ready, ms | runs, ms | make -j16, ms | ratio | idle server, MB | idle worker, MB |\n|--:|--:|--:|--:|--:|--:|")
	fmt.Printf("| %.1f | %.1f | %.1f | %.2f | %.0f | %.0f |\n", ms(func(s serverSample) time.Duration { return s.ready }), ours, theirs, ours/theirs,
		mb(func(s serverSample) int { return s.serverPSS }), mb(func(s serverSample) int { return s.workerPSS }))
	fmt.Printf("\n%d clients start %d runs of a chain of %d tasks, then wait for each. make starts as many\n", serverClients, serverRuns, tasksOfRun)
	fmt.Println("processes, in no order. Ready is from the start of the process to a 200 from /healthz, on an")
	fmt.Println("empty data folder. Memory is the proportional set size before the first run, on Linux only.")
	return nil
}

func (b *bench) measureServer(workflow string, s *serverSample) error {
	data, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	serve := exec.Command(b.binary, "serve", "--listen=127.0.0.1:0", "--slots=16", "--data", data)
	serve.Env, serve.Stderr = append(os.Environ(), "SEALANE_DB="), os.Stderr
	out, err := serve.StdoutPipe()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := serve.Start(); err != nil {
		return err
	}
	defer func() { _, _ = serve.Process.Signal(syscall.SIGTERM), serve.Wait() }()
	bufio.NewScanner(out).Scan() // if it fails to start, there is none to find
	url, token, err := server.Find(data)
	if err != nil {
		return err
	}
	health, err := http.Get(url + "/healthz")
	if err != nil {
		return err
	}
	if s.ready = time.Since(began); health.Body.Close() != nil || health.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", health.Status)
	}

	apply := exec.Command(b.binary, "apply", workflow, "--project=p")
	apply.Env = append(os.Environ(), "SEALANE_URL="+url, "SEALANE_TOKEN="+token)
	if said, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	time.Sleep(500 * time.Millisecond) // for both to fall idle
	s.serverPSS, s.workerPSS = pss(fmt.Sprint(serve.Process.Pid)), childrenPSS(serve.Process.Pid)

	began = time.Now()
	err = runAll(api.Client{Find: func() (string, string, error) { return url, token, nil }})
	s.runs = time.Since(began)
	return err
}

func runAll(client api.Client) error {
	ctx, ids := context.Background(), make([]int64, serverRuns)
	each := func(do func(i int) error) error {
		var clients errgroup.Group
		clients.SetLimit(serverClients)
		for i := range ids {
			clients.Go(func() error { return do(i) })
		}
		return clients.Wait()
	}
	if err := each(func(i int) error {
		r, err := api.StartRun.Call(ctx, client, api.OfWorkflow[*control.Start]{
			Ref: control.Ref{Project: "p", Workflow: "w"}, Body: &control.Start{Key: fmt.Sprint(i)}})
		ids[i] = r.ID
		return err
	}); err != nil {
		return err
	}
	return each(func(i int) error {
		r, err := api.GetRun.Call(ctx, client, api.RunWait{OfRun: api.OfRun{Run: ids[i]}, Wait: 60})
		if r.State != run.Succeeded {
			return cmp.Or(err, fmt.Errorf("run %d is %s: %s", r.ID, r.State, r.Reason))
		}
		return nil
	})
}

func pss(pid string) (kib int) {
	text, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	_, _ = fmt.Sscan(rest, &kib)
	return kib
}

func childrenPSS(parent int) (kib int) {
	children, _ := exec.Command("pgrep", "-P", fmt.Sprint(parent)).Output()
	for pid := range strings.FieldsSeq(string(children)) {
		kib += pss(pid)
	}
	return kib
}
