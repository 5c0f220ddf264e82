package main

import (
	"context"
	"time"

	"github.com/sealane-dev/sealane"
)

type (
	items = []string
	work  func(ctx context.Context, step string, in items) error
)

// eightSteps defines the pipeline. Without marks, every step and shard is kept.
func eightSteps(marks bool, sleep time.Duration, w work) (*sealane.Pipeline[items, items], error) {
	return sealane.New("eight-steps", func(flow sealane.Flow[items]) sealane.Flow[items] {
		flow = sealane.DoOneOf(flow, "step1", w.variants("1"))
		flow = sealane.DoOneOf(flow, "step2", w.variants("2"), sealane.Pick{Use: "c"})
		flow = sealane.Sleep(flow, "rest", sleep)
		flow = sealane.DoOneOf(flow, "step3", w.variants("3"))
		if marks {
			flow = sealane.Checkpoint(flow, "mark")
		}
		flow = sealane.Concat(
			sealane.DoOneOf(flow, "step4", w.variants("4"), sealane.Pick{Use: "b"}),
			sealane.DoOneOf(flow, "step5", w.variants("5")),
		)
		flow = sealane.ShardOneOf(flow, "step6", w.variants("6"), sealane.Split{Count: 2}, sealane.Pick{Use: "a"})
		flow = sealane.DoOneOf(flow, "step7", w.variants("7"))
		if marks {
			flow = sealane.ClearCheckpoints(flow, "unmark")
		}
		return sealane.DoOneOf(flow, "step8", w.variants("8"), sealane.Pick{Use: "a", Cutoff: 99})
	})
}

// variants returns three ways to do a step. Each signs the items that it sees.
func (w work) variants(step string) []*sealane.Variant[items, items] {
	sign := func(variant string) func(context.Context, items) (items, error) {
		return func(ctx context.Context, in items) (out items, err error) {
			for _, item := range in {
				out = append(out, item+"-"+step+variant)
			}
			return out, w(ctx, step, in)
		}
	}
	return []*sealane.Variant[items, items]{
		{Name: "a", Do: sign("a"), Capacity: 4},
		{Name: "b", Do: sign("b")},
		{Name: "c", Do: sign("c")},
	}
}
