package sealane

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/task"
)

// A runner is the engine that all current runs on one store share, so that their
// commits are grouped and their variants' loads add up. It is that engine's
// journal and only worker. The first run starts it, and the last one stops it.
type runner struct {
	place Store // nil for runs without checkpoints
	users int   // guarded by runners
	runs  sync.Map

	ctx  context.Context
	stop context.CancelCauseFunc

	opened      chan struct{} // closed once checkpoints is set
	checkpoints *store.Checkpoints
	engine      *engine.Engine
	probes      sync.WaitGroup
	stopped     chan struct{} // closed once err is set
	err         error
}

var runners = struct {
	sync.Mutex
	byPlace map[Store]*runner
}{byPlace: map[Store]*runner{}}

func acquireRunner(place Store) *runner {
	runners.Lock()
	defer runners.Unlock()
	r := runners.byPlace[place]
	if r == nil || r.ctx.Err() != nil {
		r = &runner{place: place, opened: make(chan struct{}), stopped: make(chan struct{})}
		r.ctx, r.stop = context.WithCancelCause(context.Background())
		config := engine.Config{Clock: engine.SystemClock{}, Observe: r.observe}
		if place != nil {
			config.Journal = r
		}
		r.engine = engine.New(config)
		r.engine.Join("goroutines", math.MaxInt, nil, r)
		runners.byPlace[place] = r
		go r.serve()
	}
	r.users++
	return r
}

func (r *runner) release() {
	runners.Lock()
	r.users--
	last := r.users == 0
	if last && runners.byPlace[r.place] == r {
		delete(runners.byPlace, r.place)
	}
	runners.Unlock()
	if !last {
		return
	}
	r.stop(nil)
	<-r.stopped
	r.probes.Wait()
	if r.checkpoints != nil {
		_ = r.checkpoints.Close() // all that matters has been committed
	}
}

// serve does not go on after a failure. The keys' locks may have been lost with
// the connection, and another process may have resumed the runs by now.
func (r *runner) serve() {
	var err error
	if r.place != nil {
		r.checkpoints, err = store.OpenCheckpoints(r.ctx, r.place)
	}
	if err == nil {
		close(r.opened)
		r.stop(r.engine.Serve(r.ctx))
		err = fmt.Errorf("%w; run again to resume", context.Cause(r.ctx))
	}
	r.stop(err)
	r.err = fmt.Errorf("checkpoints: %w", err)
	for _, x := range r.runs.Range {
		x.(*execution).cancel(r.err)
	}
	close(r.stopped)
}

// enter joins a runner, and takes the run's key and checkpoints if it has any.
// Unless it fails, leave must follow.
func (x *execution) enter() (checkpoints []store.Checkpoint, err error) {
	if x.durable {
		if x.store == nil {
			return nil, errors.New("the store is nil; give one such as Dir(path)")
		}
		if x.storedKey, err = x.plan.storedKey(x.key); err != nil {
			return nil, err
		}
	}
	x.runner = acquireRunner(x.store)
	if x.durable {
		if checkpoints, err = x.runner.take(x.ctx, x.storedKey); err != nil {
			x.runner.release()
			return nil, err
		}
	}
	x.runner.runs.Store(x.id, x)
	return checkpoints, nil
}

func (x *execution) leave() {
	x.runner.runs.Delete(x.id)
	if x.durable {
		x.runner.checkpoints.Release(x.storedKey)
	}
	x.runner.release()
}

func (r *runner) take(ctx context.Context, key string) ([]store.Checkpoint, error) {
	select {
	case <-r.opened:
	case <-r.stopped:
		return nil, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	checkpoints, taken, err := r.checkpoints.Take(key)
	if err != nil {
		// If the connection is gone, later runs must not be given this runner.
		if lost := r.checkpoints.Commit(r.ctx, store.CheckpointChanges{}); lost != nil {
			r.stop(lost)
		}
		return nil, fmt.Errorf("checkpoints: %w", err)
	}
	if !taken {
		return nil, fmt.Errorf("%w; wait for it to end, or use another key", ErrBusy)
	}
	return checkpoints, nil
}

func (x *execution) reset() error {
	if _, err := x.enter(); err != nil {
		return err
	}
	defer x.leave()
	// Not under x.ctx: cutting a commit short costs every run its connection.
	return x.runner.checkpoints.Commit(x.runner.ctx, store.CheckpointChanges{Clear: []string{x.storedKey}})
}

// The methods below are called on the engine's loop, and so call no user's code.

func (r *runner) find(id int64) *execution {
	x, _ := r.runs.Load(id)
	return x.(*execution)
}

func (r *runner) Commit(ctx context.Context, _ []store.Write, changes []run.Changes) error {
	var commit store.CheckpointChanges
	for i := range changes {
		r.find(changes[i].Run.ID).record(&changes[i], &commit)
	}
	if len(commit.Clear)+len(commit.Add)+len(commit.Put) == 0 {
		return nil
	}
	return r.checkpoints.Commit(ctx, commit)
}

func (r *runner) Start(a task.Attempt) {
	if x := r.find(a.ID.Run); a.ID.Probe() {
		r.probes.Go(func() { x.probe(a) })
	} else {
		x.attempts.Go(func() { x.attempt(a) })
	}
}

// Stop ends the whole run, as nothing else stops an attempt in a pipeline.
func (r *runner) Stop(id task.ID) { r.find(id.Run).cancel(nil) }

func (r *runner) observe(changes []run.Changes) {
	for i := range changes {
		x := r.find(changes[i].Run.ID)
		x.post(&changes[i])
		if changes[i].Run.State.Ended() {
			close(x.ended)
		}
	}
}
