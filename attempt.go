package sealane

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/sealane-dev/sealane/internal/task"
)

type attemptKey struct{}

// An inFlight is what a step's context knows.
type inFlight struct {
	run *execution
	id  task.ID
}

// StepKey returns 32 hexadecimal digits that stand for the step or shard that got
// ctx, for use as an idempotency key. They are the same in every attempt and
// variant, and in every run with the same pipeline, [Checkpoints] key, version and
// input. Without checkpoints each run has its own. For a context that is no step's
// it returns "".
func StepKey(ctx context.Context) string {
	attempt, found := ctx.Value(attemptKey{}).(*inFlight)
	if !found {
		return ""
	}
	return fmt.Sprintf("%x", digestOf(fmt.Appendf(nil, "%q %q %d", attempt.run.identity(), attempt.id.Task, attempt.id.Shard)))
}

// guard calls users' code, and then done however that ends: by returning, by a
// panic, or by runtime.Goexit.
func guard(call func() error, done func(error)) {
	err := errors.New("its goroutine exited")
	defer func() {
		if caught := recover(); caught != nil {
			cause, isError := caught.(error)
			if !isError {
				cause = fmt.Errorf("%v", caught)
			}
			err = fmt.Errorf("panic: %w\n\n%s", cause, debug.Stack())
		}
		done(err)
	}()
	err = call()
}

// attempt runs on a goroutine of its own, and tells the engine how it went.
func (x *execution) attempt(a task.Attempt) {
	s, result := x.plan.step(a.ID.Task), task.Result{ID: a.ID, Outcome: task.Succeeded}
	ctx := context.WithValue(x.ctx, attemptKey{}, &inFlight{x, a.ID})
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.Timeout)
		defer cancel()
	}
	returned := false
	guard(func() error {
		if err := x.ctx.Err(); err != nil {
			return err
		}
		value, err := s.body(ctx, x, a)
		if err == nil {
			returned = true
			result.Output, err = x.keep(unit{s, a.ID.Shard}, value)
		}
		return err
	}, func(err error) {
		if err != nil {
			result.Outcome = task.Failed
			if !returned && ctx.Err() != nil && x.ctx.Err() == nil {
				result.Outcome, err = task.TimedOut, fmt.Errorf("timed out after %s: %w", a.Timeout, err)
			}
			result.Reason = fmt.Sprint(err)
			failure := x.noteFailure(a, err)
			if returned {
				x.cancel(failure) // the work is done, and doing it again would not help
			}
			if x.ctx.Err() != nil {
				x.tellEngine() // or it would retry
				result.Outcome = task.Cancelled
			}
		}
		x.runner.engine.Report(result, nil)
	})
}

// keep puts a step's value where later steps find it, and returns the output for
// the engine: what that has to know, or else to store.
func (x *execution) keep(u unit, value any) (output []byte, err error) {
	switch s := u.step; {
	case s.role == deciding:
		output = strconv.AppendBool(nil, value.(bool))
	case s.role == counting:
		output = strconv.AppendInt(nil, int64(reflect.ValueOf(value).Len()), 10)
	case !x.durable || !s.kept:
	case s.role == marking:
		output, err = x.encodeMark(s)
	default:
		// Later steps get the decoded copy, as they would after a resume.
		output, value, err = encode(value, s.output)
	}
	x.values.set(u, value)
	return output, err
}

func (x *execution) noteFailure(a task.Attempt, err error) *StepError {
	failure := &StepError{Step: a.ID.Task, Shard: a.ID.Shard, Variant: a.Variant, Attempt: a.ID.Number, Err: err}
	u := unit{x.plan.step(a.ID.Task), a.ID.Shard}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.failures[u] = append(x.failures[u], failure)
	return failure
}

// failure returns the error of an attempt that the engine says failed. If that
// never started, the engine's reason is all there is.
func (x *execution) failure(name string, shard, attempt int, reason string) *StepError {
	x.mu.Lock()
	noted := x.failures[unit{x.plan.step(name), shard}]
	x.mu.Unlock()
	err := errors.New(reason)
	if attempt > 0 {
		err = fmt.Errorf("%w: %s", ErrOverloaded, reason)
	}
	for _, earlier := range slices.Backward(noted) {
		if earlier.Attempt == attempt {
			return earlier
		} else if earlier.Attempt < attempt {
			err = fmt.Errorf("%w; before that: %w", err, earlier.Err)
			break
		}
	}
	return &StepError{Step: name, Shard: shard, Attempt: attempt, Err: err}
}

// probe asks a variant for its load. The answer may serve another run, so it is
// not cut short when this one is.
func (x *execution) probe(a task.Attempt) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), a.Timeout)
	defer cancel()
	defer context.AfterFunc(x.runner.ctx, cancel)()
	var load float64
	guard(func() (err error) {
		load, err = x.plan.step(a.ID.Task).loads[a.Variant](ctx, a.Running)
		return err
	}, func(err error) {
		result := task.Result{ID: a.ID, Outcome: task.Succeeded, Log: strconv.AppendFloat(nil, load, 'g', -1, 64)}
		if err != nil {
			result.Outcome, result.Reason = task.Failed, fmt.Sprint(err)
		}
		x.runner.engine.Report(result, nil)
	})
}
