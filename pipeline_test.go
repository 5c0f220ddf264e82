package sealane_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealane-dev/sealane"
)

// A test in a synctest bubble has a clock of its own, and fails if a goroutine outlives it.

type (
	number  = sealane.Flow[int]
	numbers = sealane.Flow[[]int]
)

var errBroken = errors.New("broken")

func build[In, Out any](t *testing.T, define func(sealane.Flow[In]) sealane.Flow[Out]) *sealane.Pipeline[In, Out] {
	t.Helper()
	pipeline, err := sealane.New("test", define)
	if err != nil {
		t.Fatal(err)
	}
	return pipeline
}

func wantResult[In, Out any](t *testing.T, p *sealane.Pipeline[In, Out], in In, want Out, options ...sealane.RunOption) {
	t.Helper()
	if got, err := p.Run(t.Context(), in, options...); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Run(%v) = %v, %v; want %v", in, got, err, want)
	}
}

// wantError takes a nil target for any error.
func wantError[In, Out any](t *testing.T, p *sealane.Pipeline[In, Out], in In, target error, text string, options ...sealane.RunOption) {
	t.Helper()
	if _, err := p.Run(t.Context(), in, options...); err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Errorf("Run(%v) = %v; want %v with %q", in, err, target, text)
	}
}

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("it took %s of the test's clock, want %s", got, want)
	}
}

func add(n int) func(context.Context, int) (int, error) {
	return func(_ context.Context, in int) (int, error) { return in + n, nil }
}

func same[T any](_ context.Context, in T) (T, error) { return in, nil }

func broken(context.Context, int) (int, error) { return 0, errBroken }

func hang(ctx context.Context, _ int) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func after[In, Out any](d time.Duration, do func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		time.Sleep(d)
		return do(ctx, in)
	}
}

func TestParallelStepsJoinInTheOrderGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		wantResult(t, build(t, func(in number) sealane.Flow[sealane.Pair[[]int, int]] {
			sealane.Do(in, "unused", after(3*time.Second, add(0)))
			slow, quick := sealane.Do(in, "slow", after(2*time.Second, add(1))), sealane.Do(in, "quick", after(time.Second, add(2)))
			return sealane.Both(sealane.Concat(sealane.Join(slow, quick), sealane.Join(in)), quick)
		}), 10, sealane.Pair[[]int, int]{First: []int{11, 12, 10}, Second: 12})
		wantElapsed(t, start, 3*time.Second)
	})
}

func TestShards(t *testing.T) {
	// Earlier shards end later. A zero marks where each one ends.
	mark := func(ctx context.Context, shard []int) ([]int, error) {
		time.Sleep(time.Duration(6-shard[0]) * time.Second)
		return append(shard, 0), ctx.Err()
	}
	for _, c := range []struct {
		split    sealane.Split
		in, want []int
		seconds  time.Duration
	}{
		{sealane.Split{Count: 4}, []int{1, 2, 3, 4, 5}, []int{1, 2, 0, 3, 0, 4, 0, 5, 0}, 5},
		{sealane.Split{Size: 2}, []int{1, 2, 3, 4, 5}, []int{1, 2, 0, 3, 4, 0, 5, 0}, 5},
		{sealane.Split{Parallel: 2}, []int{1, 2, 3}, []int{1, 0, 2, 0, 3, 0}, 7},
		{sealane.Split{Count: 9}, []int{4, 5}, []int{4, 0, 5, 0}, 2},
		{sealane.Split{Count: 2}, nil, nil, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			wantResult(t, build(t, func(in numbers) numbers { return sealane.Shard(in, "mark", mark, c.split) }), c.in, c.want)
			wantElapsed(t, start, c.seconds*time.Second)
		})
	}
}

func TestParallelStepsMayAppendToTheirInput(t *testing.T) {
	type bag struct {
		flat   []int
		Nested [][]int
	}
	grow := func(n int) func(context.Context, bag) (bag, error) {
		return func(_ context.Context, in bag) (bag, error) {
			return bag{append(in.flat, n), append(in.Nested, append(in.Nested[0], n))}, nil
		}
	}
	nested := append(make([][]int, 0, 9), make([]int, 0, 9))
	wantResult(t, build(t, func(in sealane.Flow[bag]) sealane.Flow[[]bag] {
		return sealane.Join(sealane.Do(in, "one", grow(1)), sealane.Do(in, "two", grow(2)))
	}), bag{make([]int, 0, 9), nested}, []bag{{[]int{1}, [][]int{{}, {1}}}, {[]int{2}, [][]int{{}, {2}}}})
	if cap(nested[0]) != 9 {
		t.Error("the caller's input was written to")
	}
}

func TestConditions(t *testing.T) {
	pipeline := build(t, func(in number) number {
		outside := sealane.Do(in, "outside", add(0))
		out := sealane.IfElse(in, `is it "big"?`, func(n int) bool { return n > 10 }, func(in number) number {
			return sealane.If(in, "even", func(n int) bool { return n%2 == 0 }, func(in number) number {
				return sealane.Sleep(sealane.Do(in, "add 100", add(100)), "nap", 0)
			})
		}, func(in number) number {
			return sealane.Do(sealane.Join(in, outside), "double", func(_ context.Context, both []int) (int, error) {
				if both[0] > 10 {
					t.Error("a step ran in a branch that was not taken")
				}
				return both[0] + both[1], nil
			})
		})
		return sealane.Do(out, "last", add(1000))
	})
	for in, want := range map[int]int{3: 1006, 11: 1011, 12: 1112} {
		wantResult(t, pipeline, in, want)
	}
}

func TestRetryAndTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := build(t, func(in number) number {
			return sealane.Do(in, "hang", hang, sealane.Timeout(time.Minute), sealane.Retry{Times: 3, Delay: time.Second, MaxDelay: 3 * time.Second})
		}).Run(t.Context(), 0)
		if failure, ok := errors.AsType[*sealane.StepError](err); !ok || failure.Attempt != 4 || !errors.Is(err, context.DeadlineExceeded) ||
			err.Error() != "pipeline test: step hang, attempt 4: timed out after 1m0s: context deadline exceeded" {
			t.Errorf("Run = %v", err)
		}
		wantElapsed(t, start, 4*time.Minute+(1+2+3)*time.Second)
	})
}

func TestFailureStopsTheOtherSteps(t *testing.T) {
	for text, fail := range map[string]func(context.Context, int) (int, error){
		"step fail: broken":                      broken,
		"step fail: panic: oh no":                func(context.Context, int) (int, error) { panic("oh no") },
		"step fail: its goroutine exited":        func(context.Context, int) (int, error) { runtime.Goexit(); return 0, nil },
		"step fail: context canceled":            func(context.Context, int) (int, error) { return 0, context.Canceled },
		"step fail: panic: runtime error: integ": func(_ context.Context, zero int) (int, error) { return 1 / zero, nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			wantError(t, build(t, func(in number) numbers {
				return sealane.Join(
					sealane.Do(in, "hang", hang, sealane.Retry{Times: 9}), sealane.Sleep(in, "sleep", time.Hour),
					sealane.Do(in, "deaf", after(time.Minute, add(1))), sealane.Do(in, "fail", after(time.Second, fail)))
			}), 0, nil, text)
			wantElapsed(t, start, time.Minute)
		})
	}
}

func TestCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		starts := 0
		pipeline := build(t, func(in number) numbers {
			return sealane.Join(sealane.Sleep(in, "sleep", time.Hour), sealane.Do(in, "hang", func(ctx context.Context, n int) (int, error) {
				starts++
				return hang(ctx, n)
			}, sealane.Retry{Times: 9}))
		})
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errBroken)
		defer cancel()
		for range 2 {
			if _, err := pipeline.Run(ctx, 0); !errors.Is(err, errBroken) || starts != 1 {
				t.Errorf("Run = %v after %d starts", err, starts)
			}
		}
	})
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := []error{errBroken, nil, nil}
		pipeline := build(t, func(in numbers) numbers {
			in = sealane.If(in, "never", func([]int) bool { return false }, func(in numbers) numbers { return sealane.Do(in, "skip", same[[]int]) })
			return sealane.Shard(sealane.Sleep(in, "nap", time.Second), "work", func(_ context.Context, in []int) (_ []int, err error) {
				err, failures = failures[0], failures[1:]
				return in, err
			}, sealane.Split{Parallel: 1}, sealane.Retry{Times: 1, Delay: time.Second})
		})
		var events, log bytes.Buffer
		wantResult(t, pipeline, []int{1, 2}, []int{1, 2}, sealane.Logger(slog.New(slog.NewTextHandler(&log, nil))),
			sealane.Progress(func(e sealane.Event) {
				time.Sleep(time.Minute)
				fmt.Fprintf(&events, "\n%s %s %d/%d #%d %v %q", e.Kind, e.Step, e.Shard, e.Shards, e.Attempt, e.Err, e.Reason)
			}))
		const want = `
started never 0/0 #1 <nil> ""
succeeded never 0/0 #1 <nil> ""
skipped skip 0/0 #0 <nil> ""
waiting nap 0/0 #0 <nil> "sleeping for 1s"
succeeded nap 0/0 #0 <nil> ""
started work 1/2 #1 <nil> ""
failed work 1/2 #1 broken ""
waiting work 1/2 #0 <nil> "broken; retry 1 of 1 in 1s"
started work 1/2 #2 <nil> ""
succeeded work 1/2 #2 <nil> ""
started work 2/2 #1 <nil> ""
succeeded work 2/2 #1 <nil> ""
succeeded work 0/2 #0 <nil> ""`
		if events.String() != want {
			t.Errorf("the events are %s", &events)
		}
		if !strings.Contains(log.String(), `level=WARN msg="step failed" pipeline=test step=work shard=1 attempt=1 error=broken`) {
			t.Errorf("the log is %s", &log)
		}
	})
}

func TestPanicInProgressReachesOnlyItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var others sync.WaitGroup
		defer others.Wait()
		others.Go(func() {
			wantResult(t, build(t, func(in number) number { return sealane.Sleep(in, "nap", time.Hour) }), 1, 1)
		})
		defer func() {
			if caught := recover(); caught != "oh no" {
				t.Errorf("recovered %v", caught)
			}
		}()
		_, _ = build(t, func(in number) number { return sealane.Do(in, "hang", hang) }).
			Run(t.Context(), 0, sealane.Progress(func(sealane.Event) { panic("oh no") }))
	})
}

func TestMistakesInADefinition(t *testing.T) {
	var foreign number
	build(t, func(in number) number { foreign = sealane.Do(in, "a", add(1)); return foreign })
	one := []*sealane.Variant[int, int]{{Name: "disk", Do: add(1)}}
	for want, define := range map[string]func(number) number{
		"no steps":              func(in number) number { return in },
		`two tasks named "a"`:   func(in number) number { return sealane.Do(sealane.Do(in, "a", add(1)), "a", add(1)) },
		"is empty":              func(in number) number { return sealane.Do(in, "", add(1)) },
		"nil function":          func(in number) number { return sealane.Do[int, int](in, "a", nil) },
		"a flow is empty":       func(number) number { return sealane.Do(number{}, "a", add(1)) },
		"outside the pipeline":  func(in number) number { sealane.Join(in, foreign); return in },
		"nothing to join":       func(in number) number { sealane.Join[int](); return in },
		"time of -1s":           func(in number) number { return sealane.Sleep(in, "a", -time.Second) },
		"retry times is -1":     func(in number) number { return sealane.Do(in, "a", add(1), sealane.Retry{Times: -1}) },
		"no variants to pick":   func(in number) number { return sealane.Do(in, "a", add(1), sealane.Pick{}) },
		"give at least one":     func(in number) number { return sealane.DoOneOf[int, int](in, "a", nil) },
		"no Do function":        func(in number) number { return sealane.DoOneOf(in, "a", []*sealane.Variant[int, int]{{Name: "x"}}) },
		`did you mean "disk"?`:  func(in number) number { return sealane.DoOneOf(in, "a", one, sealane.Pick{Use: "dsk"}) },
		"not a number":          func(in number) number { return sealane.DoOneOf(in, "a", one, sealane.Pick{Cutoff: math.NaN()}) },
		"no Checkpoint step to": func(in number) number { return sealane.ClearCheckpoints(in, "a") },
		"both a count and a size": func(in number) number {
			sealane.Shard(sealane.Join(in), "a", same[[]int], sealane.Split{Count: 1, Size: 1})
			return in
		},
		"or branch that made it": func(in number) (leaked number) {
			sealane.If(in, "if", func(int) bool { return true }, func(in number) number { leaked = sealane.Do(in, "a", add(1)); return leaked })
			return leaked
		},
	} {
		if _, err := sealane.New("test", define); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New = %v, want %q", err, want)
		}
	}
}

func TestAnotherModuleLinksOnlyTheEngine(t *testing.T) {
	repository, _ := os.Getwd()
	module := t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(module, "go.work"), fmt.Appendf(nil, "go %s\nuse .\nuse %q\n", goVersion(t), repository), 0o600),
		os.WriteFile(filepath.Join(module, "go.mod"), []byte("module outside.test\n"), 0o600),
		os.WriteFile(filepath.Join(module, "main.go"), []byte("package main\nimport _ \"github.com/sealane-dev/sealane\"\nfunc main() {}\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	linked := goCommand(t, module, "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".")
	if !strings.Contains(linked, "/internal/engine\n") {
		t.Errorf("the engine is not among %s", linked)
	}
	for _, unwanted := range []string{
		"/internal/task/", "/internal/source/", "/internal/worker", "/internal/format", "/internal/control", "/internal/api",
		"/internal/cli", "/sealane/web", "postgres", "jackc", "mysql", "cobra", "huma/", "yaml",
	} {
		if strings.Contains(linked, unwanted) {
			t.Errorf("the library links %s", unwanted)
		}
	}
}

func goVersion(t *testing.T) string {
	return goCommand(t, ".", "list", "-m", "-f", "{{.GoVersion}}")
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v", args[0], err)
	}
	return string(out)
}
