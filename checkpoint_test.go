package sealane_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealane-dev/sealane"
	"github.com/sealane-dev/sealane/internal/testserver"
	"github.com/sealane-dev/sealane/postgres"
)

func onEachStore(t *testing.T, test func(*testing.T, sealane.Store)) {
	t.Run("folder", func(t *testing.T) { test(t, sealane.Dir(t.TempDir()+"/new/folder")) })
	t.Run("postgres", func(t *testing.T) { test(t, postgres.Database(testserver.Postgres(t))) })
}

func inFolder(t *testing.T) sealane.RunOption {
	return sealane.Checkpoints(sealane.Dir(t.TempDir()), "key")
}

// failingOnce returns a step that passes its input on from its second call.
func failingOnce[T any]() func(context.Context, T) (T, error) {
	var failed atomic.Bool
	return func(_ context.Context, in T) (T, error) {
		if !failed.Swap(true) {
			return in, errBroken
		}
		return in, nil
	}
}

// ticking returns a step that adds one more each time it is called.
func ticking() func(context.Context, int) (int, error) {
	var calls atomic.Int64
	return func(_ context.Context, in int) (int, error) { return in + int(calls.Add(1)), nil }
}

func TestResumeKeepsResultsAndDecisionsUntilSuccess(t *testing.T) {
	onEachStore(t, func(t *testing.T, store sealane.Store) {
		decisions, key := 0, sealane.Checkpoints(store, "key")
		pipeline := build(t, func(in number) number {
			return sealane.If(sealane.Do(in, "tick", ticking()), "first time", func(int) bool { decisions++; return decisions == 1 }, func(in number) number {
				return sealane.Do(sealane.Do(in, "flaky", failingOnce[int]()), "add", add(100))
			})
		})
		wantError(t, pipeline, 10, errBroken, "step flaky", key)
		var restored []string
		wantResult(t, pipeline, 10, 111, key, sealane.Progress(func(e sealane.Event) {
			if e.Kind == sealane.Restored {
				restored = append(restored, e.Step)
			}
		}))
		if !slices.Equal(restored, []string{"tick", "first time"}) {
			t.Errorf("restored %q", restored)
		}
		wantResult(t, pipeline, 20, 22, key)
	})
}

func TestResumeWaitsOnlyForTheRestOfASleep(t *testing.T) {
	for want, before := range map[time.Duration]func(number) number{
		60: func(in number) number { return sealane.Do(in, "add", add(1)) },
		61: func(in number) number {
			return sealane.Checkpoint(sealane.Do(in, "add", after(time.Minute, add(1))), "mark")
		},
		// The step before the sleep is not kept, so the sleep starts again after it.
		100: func(in number) number { return sealane.Do(sealane.Checkpoint(in, "mark"), "add", add(1)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			key, start := inFolder(t), time.Now()
			pipeline := build(t, func(in number) number { return sealane.Sleep(before(in), "sleep", time.Hour) })
			for range 2 {
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
				if _, err := pipeline.Run(ctx, 0, key); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("Run = %v", err)
				}
				cancel()
			}
			wantResult(t, pipeline, 0, 1, key)
			wantElapsed(t, start, want*time.Minute)
		})
	}
}

func TestCheckpointStepKeepsAllThatIsStillNeeded(t *testing.T) {
	pipeline, key := build(t, func(in number) numbers {
		tick := sealane.Do(in, "tick", ticking())
		// Nothing after the mark takes this one, so it need not be encodable.
		open := sealane.Do(tick, "open", func(_ context.Context, n int) (func() []int, error) { return func() []int { return []int{n, n} }, nil })
		read := sealane.Do(open, "read", func(_ context.Context, read func() []int) ([]int, error) { return read(), nil })
		shards := sealane.Shard(read, "shard", same[[]int], sealane.Split{})
		flaky := failingOnce[[]int]()
		out := sealane.If(shards, "if", func([]int) bool { return true }, func(in numbers) numbers {
			return sealane.Do(sealane.Checkpoint(in, "mark"), "flaky", flaky)
		})
		return sealane.Concat(out, sealane.Join(tick))
	}), inFolder(t)
	wantError(t, pipeline, 10, errBroken, "step flaky", key)
	wantResult(t, pipeline, 10, []int{11, 11, 11}, key)
	wantResult(t, pipeline, 10, []int{12, 12, 12}, key)
}

func TestChangesAreRefusedUntilReset(t *testing.T) {
	type before struct{ Count int }
	type now struct{ Total int }
	onEachStore(t, func(t *testing.T, store sealane.Store) {
		key := sealane.Checkpoints(store, "key")
		define := func(change string) *sealane.Pipeline[int, int] {
			return build(t, func(in number) number {
				if change == "type" {
					sealane.Do(in, "typed", func(context.Context, int) (now, error) { return now{}, nil })
				} else {
					sealane.Do(in, "typed", func(context.Context, int) (before, error) { return before{}, nil })
				}
				list := []number{in, sealane.Do(in, "add", add(1))}
				split, options := sealane.Split{Count: 2}, []sealane.Option{}
				switch change {
				case "order":
					slices.Reverse(list)
				case "split":
					split.Count = 1
				case "step":
					sealane.Do(in, "new", add(1))
				case "options":
					split.Parallel, options = 1, append(options, sealane.Retry{Times: 1})
				}
				shards := sealane.Shard(sealane.Join(list...), "shard", same[[]int], split, options...)
				return sealane.Do(shards, "fail", func(context.Context, []int) (int, error) { return 0, errBroken })
			})
		}
		wantError(t, define(""), 1, errBroken, "", key)
		for _, change := range []string{"type", "order", "split", "step"} {
			wantError(t, define(change), 1, sealane.ErrChanged, "the pipeline's steps or types changed", key)
		}
		wantError(t, define(""), 1, sealane.ErrChanged, "the version changed", key, sealane.Version("2"))
		wantError(t, define(""), 2, sealane.ErrChanged, "the input changed; run what made them, or start afresh with Reset", key)
		wantError(t, define("options"), 1, errBroken, "", key)
		if err := define("step").Reset(t.Context(), store, "key"); err != nil {
			t.Fatal(err)
		}
		wantError(t, define("step"), 2, errBroken, "", key)
	})
}

func TestAKeyHasOneRunAtATime(t *testing.T) {
	onEachStore(t, func(t *testing.T, store sealane.Store) {
		other := build(t, func(in number) number { return sealane.Do(in, "add", add(1)) })
		wantResult(t, build(t, func(in number) number {
			return sealane.Do(in, "nest", func(ctx context.Context, n int) (int, error) {
				wantError(t, other, 0, sealane.ErrBusy, "", sealane.Checkpoints(store, "key"))
				if err := other.Reset(ctx, store, "key"); !errors.Is(err, sealane.ErrBusy) {
					t.Errorf("Reset = %v", err)
				}
				return other.Run(ctx, n, sealane.Checkpoints(store, "other key"))
			})
		}), 1, 2, sealane.Checkpoints(store, "key"))
	})
}

func TestMistakesInARun(t *testing.T) {
	pipeline := build(t, func(in number) number { return sealane.Do(in, "add", add(1)) })
	for want, option := range map[string]sealane.RunOption{
		"give 1 to 1000 bytes": sealane.Checkpoints(sealane.Dir(t.TempDir()), ""),
		"the store is nil":     sealane.Checkpoints(nil, "key"),
		"not a directory":      sealane.Checkpoints(sealane.Dir("go.mod/state"), "key"),
		"URL is not valid":     sealane.Checkpoints(postgres.Database("postgres://%"), "key"),
		"add Checkpoints":      sealane.Version("1"),
	} {
		wantError(t, pipeline, 0, nil, want, option)
	}
}

func TestStepKeys(t *testing.T) {
	var keys []string
	pipeline := build(t, func(in numbers) numbers {
		return sealane.Shard(in, "shard", func(ctx context.Context, in []int) ([]int, error) {
			if keys = append(keys, sealane.StepKey(ctx)); in[0] < 0 {
				return nil, errBroken
			}
			return in, nil
		}, sealane.Split{Parallel: 1}, sealane.Retry{Times: 1})
	})
	store := sealane.Dir(t.TempDir())
	for _, options := range [][]sealane.RunOption{
		{sealane.Checkpoints(store, "a")}, {sealane.Checkpoints(store, "a")}, {sealane.Checkpoints(store, "b")}, nil, nil,
	} {
		wantError(t, pipeline, []int{1, -1}, errBroken, "", options...)
	}
	var firsts []int
	for _, key := range keys {
		firsts = append(firsts, slices.Index(keys, key))
	}
	if want := []int{0, 1, 1, 1, 1, 5, 6, 6, 8, 9, 9, 11, 12, 12}; !slices.Equal(firsts, want) || sealane.StepKey(t.Context()) != "" {
		t.Errorf("the keys are %q", keys)
	}
}

// Many runs share a store, and each is interrupted at random until it gets through.
func TestNoFinishedStepRunsTwice(t *testing.T) {
	onEachStore(t, func(t *testing.T, store sealane.Store) {
		type interruption struct{}
		var finished sync.Map
		work := func(ctx context.Context, in []int) ([]int, error) {
			if err := ctx.Value(interruption{}).(func() error)(); err != nil {
				return nil, err
			}
			if _, twice := finished.LoadOrStore(sealane.StepKey(ctx), true); twice {
				t.Errorf("a step finished twice on %v", in)
			}
			return append(in, in[0]), nil
		}
		pipeline := build(t, func(in numbers) numbers {
			both := sealane.Concat(sealane.Do(in, "left", work), sealane.Do(sealane.Sleep(in, "nap", 0), "right", work))
			return sealane.Do(sealane.Shard(both, "shard", work, sealane.Split{Parallel: 3}), "last", work)
		})
		var runs sync.WaitGroup
		for i := range 200 {
			runs.Go(func() {
				var mu sync.Mutex
				random := rand.New(rand.NewPCG(1, uint64(i)))
				for {
					ctx, cancel := context.WithCancelCause(t.Context())
					got, err := pipeline.Run(context.WithValue(ctx, interruption{}, func() error {
						mu.Lock()
						defer mu.Unlock()
						if random.IntN(8) == 0 {
							cancel(errBroken)
						}
						return map[int]error{0: errBroken}[random.IntN(8)]
					}), []int{i}, sealane.Checkpoints(store, fmt.Sprint(i)))
					cancel(nil)
					if !errors.Is(err, errBroken) {
						if !slices.Equal(got, slices.Repeat([]int{i}, 9)) {
							t.Errorf("run %d = %v, %v", i, got, err)
						}
						return
					}
				}
			})
		}
		runs.Wait()
	})
}

func TestLosingTheDatabaseStopsRunsAndLosesNothing(t *testing.T) {
	store := postgres.Database(testserver.Postgres(t))
	reached, proceed := make(chan struct{}, 2), make(chan struct{})
	pipeline := build(t, func(in number) number {
		return sealane.Do(sealane.Do(sealane.Do(in, "tick", ticking()), "wait", func(_ context.Context, n int) (int, error) {
			reached <- struct{}{}
			<-proceed
			return n, nil
		}), "last", add(10))
	})
	var runs sync.WaitGroup
	runs.Go(func() { wantError(t, pipeline, 0, nil, "run again to resume", sealane.Checkpoints(store, "key")) })
	<-reached
	testserver.RestartPostgres(t)
	close(proceed)
	runs.Wait()
	wantResult(t, pipeline, 0, 11, sealane.Checkpoints(store, "key"))

	if printed := fmt.Sprint(postgres.Database("postgres://me:hunter2@host")); strings.Contains(printed, "hunter2") {
		t.Errorf("a store prints as %s", printed)
	}
}
