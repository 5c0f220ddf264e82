// Peers times the Go library beside DBOS Transact, on one PostgreSQL of its own
// with fsync on. The two take turns, so that both meet the same conditions.
//
//	go run -C bench/peers . [-rounds 5]
//
// A step adds one to a number. Sealane's time is all of Run, with connecting and
// disconnecting; DBOS is launched before its clock starts. On success Sealane
// deletes a run's checkpoints, while DBOS keeps its history.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/sealane-dev/sealane"
	"github.com/sealane-dev/sealane/internal/testserver"
	"github.com/sealane-dev/sealane/postgres"
)

// A workload is so many runs at once, each a chain of so many steps.
type workload struct{ runs, steps int }

// A contender prepares a workload. run does one chain, from 0, under a new key.
type contender func(steps int) (run func(key string) (int, error), stop func() error, err error)

func main() {
	rounds := flag.Int("rounds", 5, "how many times to measure each figure")
	flag.Parse()
	if *rounds < 1 {
		log.Fatal("give -rounds of 1 or more")
	}
	if err := compare(context.Background(), *rounds); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, rounds int) error {
	server, err := testserver.StartPostgres()
	if err != nil {
		return err
	}
	defer server.Stop()
	url, err := server.NewDatabase(ctx)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "sealane-peers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	names := []string{"DBOS, PostgreSQL", "Sealane, PostgreSQL", "Sealane, folder", "Sealane, no checkpoints"}
	contenders := []contender{dbosOn(ctx, url), sealaneOn(ctx, postgres.Database(url)), sealaneOn(ctx, sealane.Dir(folder)), sealaneOn(ctx, nil)}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "runs x steps\tcontender\tmedian\tfastest\tslowest\tper step\tsteps/s\ttimes as fast as DBOS")
	for _, w := range []workload{{runs: 1, steps: 1000}, {runs: 1000, steps: 3}} {
		times := make([][]time.Duration, len(contenders))
		for round := range rounds {
			for i, c := range contenders {
				took, err := w.measure(c, round)
				if err != nil {
					return fmt.Errorf("%s: %w", names[i], err)
				}
				times[i] = append(times[i], took)
			}
		}
		for i, took := range times {
			slices.Sort(took)
			median, steps := took[rounds/2], w.runs*w.steps
			fmt.Fprintf(table, "%d x %d\t%s\t%.4f s\t%.4f s\t%.4f s\t%.1f µs\t%.0f\t%.1f\n", w.runs, w.steps, names[i],
				median.Seconds(), took[0].Seconds(), took[rounds-1].Seconds(), median.Seconds()*1e6/float64(steps),
				float64(steps)/median.Seconds(), times[0][rounds/2].Seconds()/median.Seconds())
		}
	}
	return table.Flush()
}

// measure times a workload from the first submission to the last result.
func (w workload) measure(prepare contender, round int) (time.Duration, error) {
	run, stop, err := prepare(w.steps)
	if err != nil {
		return 0, err
	}
	runtime.GC()
	errs, start := make([]error, w.runs), time.Now()
	var running sync.WaitGroup
	for i := range w.runs {
		running.Go(func() {
			var got int
			if got, errs[i] = run(fmt.Sprint(w.steps, "-", round, "-", i)); errs[i] == nil && got != w.steps {
				errs[i] = fmt.Errorf("%d steps counted to %d", w.steps, got)
			}
		})
	}
	running.Wait()
	took := time.Since(start)
	return took, errors.Join(append(errs, stop())...)
}
