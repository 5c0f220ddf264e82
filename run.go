package sealane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sealane-dev/sealane/internal/run"
)

// A RunOption changes one run.
type RunOption func(*execution)

// Checkpoints makes the run durable under a key, and resumes the last run of this
// pipeline that had the key and did not succeed. Without it a run touches no disk.
func Checkpoints(in Store, key string) RunOption {
	return func(x *execution) { x.durable, x.store, x.key = true, in, key }
}

// Version names the code of the steps, which a pipeline cannot see. A run does
// not resume from the checkpoints of another version.
func Version(version string) RunOption { return func(x *execution) { x.version = version } }

// Run returns the pipeline's result once all its steps have succeeded.
//
// When a step fails for good, or ctx ends, the other steps' contexts end. Run
// waits for them, and returns a [*StepError] or the cause of ctx, wrapped.
func (p *Pipeline[In, Out]) Run(ctx context.Context, input In, options ...RunOption) (result Out, err error) {
	x := newExecution(ctx, p.plan, options)
	defer x.cancel(nil)
	if err := x.run(input); err != nil {
		return result, x.explain(err)
	}
	return p.result.value(x), nil
}

// Reset discards the checkpoints under a key, so that its next run starts from
// the top. It fails with [ErrBusy] while a run has the key.
func (p *Pipeline[In, Out]) Reset(ctx context.Context, in Store, key string) error {
	x := newExecution(ctx, p.plan, []RunOption{Checkpoints(in, key)})
	defer x.cancel(nil)
	if err := x.reset(); err != nil {
		return x.explain(err)
	}
	return nil
}

// An execution is the library's side of one run.
type execution struct {
	plan *plan
	id   int64
	// ctx is what the steps get. Ending it stops the run.
	ctx    context.Context
	cancel context.CancelCauseFunc

	durable      bool
	store        Store
	key, version string
	watchers     []func(Event)
	shards       map[string]int // how many each step has, for the watchers

	runner    *runner
	storedKey string
	stamp     []byte
	stored    bool // there are checkpoints under the key; once submitted, the loop's
	identity  func() string
	// tellEngine returns once the engine knows that ctx has ended.
	tellEngine func()

	values   values
	attempts sync.WaitGroup
	ended    chan struct{}
	news     chan struct{} // rings when unread has grown

	mu       sync.Mutex
	unread   []run.Changes
	failures map[unit][]*StepError
}

var lastRun atomic.Int64

func newExecution(ctx context.Context, p *plan, options []RunOption) *execution {
	x := &execution{
		plan: p, id: lastRun.Add(1), identity: sync.OnceValue(rand.Text),
		values: values{byUnit: make(map[unit]any, len(p.steps)+1)}, failures: map[unit][]*StepError{}, shards: map[string]int{},
		ended: make(chan struct{}), news: make(chan struct{}, 1),
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	for _, option := range options {
		option(x)
	}
	return x
}

func (x *execution) explain(err error) error {
	if x.durable {
		return fmt.Errorf("pipeline %s, key %.40q: %w", x.plan.graph.Workflow.Name, x.key, err)
	}
	return fmt.Errorf("pipeline %s: %w", x.plan.graph.Workflow.Name, err)
}

func (x *execution) run(input any) error {
	var own stamp
	if x.durable {
		data, _, err := encode(input, x.plan.input.output)
		if err != nil {
			return fmt.Errorf("the input: %w", err)
		}
		own = stamp{x.plan.fingerprint, digestOf([]byte(x.version)), digestOf(data)}
		x.stamp = own.bytes()
		x.identity = func() string { return x.storedKey + "\x00" + string(x.stamp) }
	} else if x.version != "" {
		return errors.New("a Version tells checkpoints apart; add Checkpoints, or leave it out")
	}
	x.values.set(unit{x.plan.input, 0}, input)

	checkpoints, err := x.enter()
	if err != nil {
		return err
	}
	defer x.leave()
	const advice = "run what made them, or start afresh with Reset or another key"
	for _, c := range checkpoints {
		if change := own.change(c.Stamp); change != "" {
			return fmt.Errorf("%w: the %s changed; %s", ErrChanged, change, advice)
		}
	}
	records, err := x.restore(checkpoints)
	if err != nil {
		return fmt.Errorf("%w: %w; %s", ErrChanged, err, advice)
	}
	x.stored = len(checkpoints) > 0
	x.reportRestored(records)
	return x.follow(run.Restore(x.plan.graph, run.Run{Spec: run.Spec{ID: x.id}, State: run.Queued}, records, nil))
}

// follow hands the run to the engine, and reports its progress until it ends.
func (x *execution) follow(state *run.State) error {
	engine := x.runner.engine
	x.tellEngine = sync.OnceFunc(func() {
		// This fails only where the run has ended anyway.
		_ = engine.Change(x.id, func(state *run.State, now time.Time) error { return state.Cancel("cancelled", now) })
	})
	if x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	_ = engine.Submit(state) // fails only where the runner has stopped, which is seen below
	defer context.AfterFunc(x.ctx, x.tellEngine)()
	defer x.awaitSteps()

	for over := false; !over; x.reportChanges() {
		select {
		case <-x.news:
		case <-x.ended:
			over = true
		case <-x.runner.stopped:
			over = true
		}
	}
	if !closed(x.ended) {
		return x.runner.err
	}
	if state.Run().State == run.Succeeded {
		return nil
	}
	if failed, found := state.Failure(); found {
		return x.failure(failed.Name, failed.Shard, failed.Attempts, failed.Reason)
	}
	return context.Cause(x.ctx)
}

// awaitSteps lets no step outlive Run, even if a progress function panics.
func (x *execution) awaitSteps() {
	if !closed(x.ended) {
		x.cancel(nil)
	}
	select {
	case <-x.ended:
	case <-x.runner.stopped:
	}
	x.attempts.Wait()
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
