package sealane_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealane-dev/sealane"
)

type variant = sealane.Variant[[]int, []string]

// named returns a variant that takes a second and answers with its name.
func named(name string, capacity int, load func(context.Context, int) (float64, error)) *variant {
	return &variant{Name: name, Capacity: capacity, Load: load, Do: after(time.Second, func(context.Context, []int) ([]string, error) {
		if name == "broken" {
			return nil, errBroken
		}
		return []string{name}, nil
	})}
}

func loadOf(base, each float64) func(context.Context, int) (float64, error) {
	return func(_ context.Context, running int) (float64, error) { return base + each*float64(running), nil }
}

func TestVariantsArePickedAsShardsStart(t *testing.T) {
	panics := func(context.Context, int) (float64, error) { panic("oh no") }
	for _, c := range []struct {
		pick     sealane.Pick
		variants []*variant
		want     string
		err      error
	}{
		{sealane.Pick{}, []*variant{named("a", 2, nil), named("b", 0, nil)}, "a a b b", nil},
		{sealane.Pick{Cutoff: 50}, []*variant{named("a", 0, loadOf(40, 10)), named("b", 0, nil)}, "a b b b", nil},
		{sealane.Pick{Use: "b"}, []*variant{named("a", 0, nil), named("b", 0, nil)}, "b b b b", nil},
		{sealane.Pick{LeastLoaded: true}, []*variant{named("a", 9, nil), named("b", 9, nil)}, "a b a b", nil},
		{sealane.Pick{Wait: true}, []*variant{named("a", 1, nil)}, "a a a a", nil},
		{sealane.Pick{Failover: true}, []*variant{named("broken", 0, nil), named("b", 0, nil)}, "b b b b", nil},
		{sealane.Pick{}, []*variant{named("a", 0, panics), named("b", 0, nil)}, "b b b b", nil},
		{sealane.Pick{}, []*variant{named("broken", 0, nil), named("b", 0, nil)}, "] on broken: broken", errBroken},
		{sealane.Pick{Use: "a"}, []*variant{named("a", 3, nil), named("b", 0, nil)}, "step work[4]: overloaded: no variant has a load under 100 (a is at 100)", sealane.ErrOverloaded},
		{sealane.Pick{Failover: true}, []*variant{named("broken", 0, nil), named("b", 0, loadOf(100, 0))}, "(b is at 100); before that: broken", sealane.ErrOverloaded},
	} {
		synctest.Test(t, func(t *testing.T) {
			got, err := build(t, func(in numbers) sealane.Flow[[]string] {
				return sealane.ShardOneOf(in, "work", c.variants, sealane.Split{}, c.pick)
			}).Run(t.Context(), make([]int, 4))
			if !errors.Is(err, c.err) || err == nil && strings.Join(got, " ") != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: got %v, %v; want %s", c.pick, got, err, c.want)
			}
		})
	}
}

func TestCapacityIsSharedByStepsPipelinesAndRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, start := []*variant{named("a", 2, nil)}, time.Now()
		var runs sync.WaitGroup
		for range 2 {
			pipeline := build(t, func(in numbers) sealane.Flow[[]string] {
				return sealane.Concat(sealane.DoOneOf(in, "one", shared, sealane.Pick{Wait: true}), sealane.DoOneOf(in, "two", shared, sealane.Pick{Wait: true}))
			})
			for range 3 {
				runs.Go(func() { wantResult(t, pipeline, nil, []string{"a", "a"}) })
			}
		}
		runs.Wait()
		wantElapsed(t, start, 2*3*2/2*time.Second)
	})
}

func TestALoadThatHangsDoesNotHoldACancelledRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := build(t, func(in numbers) sealane.Flow[[]string] {
			return sealane.DoOneOf(in, "work", []*variant{named("a", 0, func(ctx context.Context, _ int) (float64, error) {
				<-ctx.Done()
				return 0, ctx.Err()
			})})
		}).Run(ctx, nil)
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Run = %v", err)
		}
		wantElapsed(t, start, time.Second)
	})
}
