package sealane

import (
	"math"
	"time"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// An Option changes how a step is tried. It is a [Retry], a [Timeout] or a [Pick].
type Option interface{ apply(*step) }

// Retry follows a failed attempt with another.
type Retry struct {
	Times    int           // how many attempts may follow the first
	Delay    time.Duration // the wait before each
	MaxDelay time.Duration // if set, the wait doubles each time, up to this
}

func (r Retry) apply(s *step) {
	s.Retry = &workflow.Retry{Times: r.Times, Delay: checkDuration(s.Name, r.Delay), MaxDelay: checkDuration(s.Name, r.MaxDelay)}
	if r.MaxDelay > 0 {
		s.Retry.Backoff = workflow.Exponential
	}
}

// Timeout ends the context of each attempt after so long.
type Timeout time.Duration

func (t Timeout) apply(s *step) { s.Timeout = new(checkDuration(s.Name, time.Duration(t))) }

// Pick says how each attempt chooses among a step's variants. If none that it may
// use has a load under the cutoff, it fails with [ErrOverloaded].
type Pick struct {
	Use         string  // this variant, rather than the first with room
	Cutoff      float64 // the load from which a variant is overloaded; zero is 100
	LeastLoaded bool    // the least loaded variant, rather than the first with room
	Wait        bool    // wait for room rather than fail
	Failover    bool    // after an error, try the other variants before counting a retry
}

func (p Pick) apply(s *step) {
	if len(s.Variants) == 0 {
		refuse("step %q has no variants to pick from; use DoOneOf or ShardOneOf, or remove the Pick", s.Name)
	}
	if math.IsNaN(p.Cutoff) {
		refuse("the cutoff of step %q is not a number", s.Name)
	}
	s.Pick = workflow.Pick(p)
}

func checkDuration(step string, d time.Duration) workflow.Duration {
	if d < 0 {
		refuse("step %q is given a time of %s; give zero or more", step, d)
	}
	return workflow.Duration(d)
}
