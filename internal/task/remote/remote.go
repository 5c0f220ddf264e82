// Package remote submits a job elsewhere at most once, and sees it to its end.
//
// It keeps a name for the job before submitting it, and then the job's id. An
// attempt that is handed either goes on with that job. Its caller says how to
// reach the service, and must be sure of it before calling a failure [Refused].
package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// Pace holds the keys that every task type that polls has.
type Pace struct {
	Interval workflow.Duration `json:"interval,omitempty" doc:"The time between two polls. Default: 10s."`
	Patience workflow.Duration `json:"patience,omitempty" doc:"How long polls may fail before the task does. Default: 10m."`
}

// A Job is how to reach one piece of work.
type Job struct {
	Pace
	// Submit returns the job's id. The name is unique, and valid as a DNS label.
	Submit func(ctx context.Context, name string) (id string, err error)
	// Find, if set, returns the id of the job with a name, or [ErrNotFound].
	Find func(ctx context.Context, name string) (id string, err error)
	// Poll returns an error only if it learns nothing of the job.
	Poll func(ctx context.Context, id string) (Status, error)
	// Stop, if set, asks the job to end.
	Stop func(ctx context.Context, id string) error
}

// A Status is what one poll learnt.
type Status struct {
	Text         string // the service's own words, logged when they change
	Over, Failed bool
}

// ErrNotFound is the answer of a service that does not know a job.
var ErrNotFound = errors.New("the service does not know it")

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refused marks a failure to submit that is sure to have started nothing, so
// that it may be retried. After any other the outcome is unknown.
func Refused(err error) error { return refusal{err} }

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

type handle struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
}

// submitGrace is how long a submission may go on once the attempt must stop,
// since its reply is what the job can be stopped by.
const submitGrace = 20 * time.Second

var errInterrupted = errors.New("an earlier attempt was lost while submitting")

func unknown(cause error) error {
	return fmt.Errorf("%w: %w; see whether the work ran, then mark the task, or retry it to submit anew", task.ErrUnknown, cause)
}

// Once sends something that has no id and must not be sent twice.
func Once(ctx context.Context, host task.Host, send func() error) error {
	if host.Handle() != nil {
		return unknown(errInterrupted)
	}
	_, err := keepIntent(ctx, host)
	if err != nil {
		return err
	}
	if err = send(); err != nil && !isRefusal(err) {
		return unknown(err)
	}
	return release(ctx, host, err)
}

func keepIntent(ctx context.Context, host task.Host) (handle, error) {
	h := handle{Name: fmt.Sprintf("sealane-%d-%s", host.ID().Run, strings.ToLower(rand.Text()))}
	if err := errors.Join(host.Keep(ctx, h), ctx.Err()); err != nil {
		return h, release(ctx, host, err)
	}
	return h, nil
}

// release passes on the error of work that is over, or never began.
func release(ctx context.Context, host task.Host, err error) error {
	return errors.Join(err, host.Keep(ctx, nil))
}

// Run submits the job, or takes it over, and returns its id once it has
// succeeded. If ctx ends first it stops the job, or says that it could not.
func (j Job) Run(ctx context.Context, host task.Host) (id string, err error) {
	w := &watcher{Job: j, host: host}
	if kept := host.Handle(); kept == nil {
		err = w.submit(ctx)
	} else if err = json.Unmarshal(kept, &w.handle); err == nil && w.ID == "" {
		if err = w.find(ctx, errInterrupted); errors.Is(err, ErrNotFound) {
			err = unknown(err) // the service may have forgotten it
		}
	}
	if err != nil {
		return "", err
	}
	if host.Handle() == nil {
		fmt.Fprintf(host, "Submitted job %s\n", w.ID)
	} else {
		fmt.Fprintf(host, "Took over job %s\n", w.ID)
	}
	if err := host.Keep(ctx, w.handle); err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("job %s: %w", w.ID, err)
	}
	return w.ID, w.watch(ctx)
}

func (w *watcher) submit(ctx context.Context) (err error) {
	if w.handle, err = keepIntent(ctx, w.host); err != nil {
		return err
	}
	lingering, cancel := linger(ctx, submitGrace)
	defer cancel()
	if w.ID, err = w.Submit(lingering, w.Name); err == nil {
		return nil
	}
	if !isRefusal(err) {
		if err = w.find(ctx, err); !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return release(ctx, w.host, err)
}

// find looks for a job whose id never arrived. Its error is [ErrNotFound] only
// if the service has just said so.
func (w *watcher) find(ctx context.Context, cause error) (err error) {
	if w.Find == nil {
		return unknown(cause)
	}
	lingering, cancel := linger(ctx, stopTime)
	defer cancel()
	switch w.ID, err = w.Find(lingering, w.Name); {
	case err == nil:
		return nil
	case errors.Is(err, ErrNotFound):
		return fmt.Errorf("%w; job %s: %w", cause, w.Name, err)
	case ctx.Err() != nil:
		return fmt.Errorf("%w: look for job %s: %w", task.ErrNotStopped, w.Name, err)
	}
	return fmt.Errorf("%w; look for job %s: %w; it may be running, and a retry looks again", cause, w.Name, err)
}

// linger returns a context that ends some time after its parent.
func linger(parent context.Context, extra time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	forget := context.AfterFunc(parent, func() { time.AfterFunc(extra, cancel) })
	return ctx, func() { forget(); cancel() }
}
