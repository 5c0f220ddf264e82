// Package sealane runs typed pipelines that resume where they were interrupted.
//
// A step is a plain function. [New] joins steps into a [Pipeline] by passing each
// one's [Flow] to the next, so a mismatch between them does not compile. Steps
// that take the same flow run in parallel.
//
//	p, err := sealane.New("thumbnails", func(photos sealane.Flow[[]Photo]) sealane.Flow[Report] {
//		small := sealane.Shard(photos, "resize", resize, sealane.Split{Count: 8})
//		return sealane.Do(small, "publish", publish, sealane.Retry{Times: 3, Delay: time.Second})
//	})
//	report, err := p.Run(ctx, photos, sealane.Checkpoints(sealane.Dir(".state"), day))
//
// Under [Checkpoints], a step's result is durable before anything sees it, and
// the next run with the same key goes on from there. A step that was in flight
// runs again; [StepKey] lets it make that harmless.
//
// A step owes the pipeline two things. It returns soon after its context ends,
// because Run waits for it. And it does not write to its input, which a retry or
// a parallel step may read too; appending to it is safe.
package sealane

import (
	"errors"
	"fmt"

	"github.com/sealane-dev/sealane/internal/task"
)

// Errors to look for with [errors.Is].
var (
	// ErrOverloaded means that no variant that a step may use had room.
	ErrOverloaded = errors.New("overloaded")
	// ErrBusy means that another run, in any process, has the same key.
	ErrBusy = errors.New("another run has this key")
	// ErrChanged means that the key's checkpoints were made by another pipeline,
	// version or input. [Pipeline.Reset] discards them.
	ErrChanged = errors.New("the checkpoints do not fit this run")
	// ErrUnencodable means that a value would not come back from JSON as it is.
	ErrUnencodable = errors.New("the value would not survive a checkpoint")
)

// A StepError is the failure of one attempt at a step. A panic is one too.
type StepError struct {
	Step    string
	Shard   int    // from 1; 0 for a step without shards
	Variant string // empty for a step without variants, or if none had room
	Attempt int    // from 1 in each run
	Err     error
}

func (e *StepError) Error() string {
	where := "step " + task.ID{Task: e.Step, Shard: e.Shard}.Label()
	if e.Variant != "" {
		where += " on " + e.Variant
	}
	if e.Attempt > 1 {
		where += fmt.Sprint(", attempt ", e.Attempt)
	}
	return fmt.Sprintf("%s: %v", where, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }
