package workflow

import (
	"math"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

// Retry says how often, and after how long, a failed attempt is followed by another.
type Retry struct {
	Times    int      `json:"times" required:"true" short:"true" doc:"How many attempts may follow the first."`
	Delay    Duration `json:"delay,omitempty" doc:"The wait before a retry. Default: none."`
	Backoff  Backoff  `json:"backoff,omitempty" enum:"fixed,exponential" doc:"With exponential, each wait is twice the one before. Default: fixed."`
	MaxDelay Duration `json:"max_delay,omitempty" doc:"The longest wait under exponential backoff."`
}

// Backoff says how the wait grows from one retry to the next.
type Backoff string

// Exponential doubles the wait. Any other value keeps it fixed.
const Exponential Backoff = "exponential"

// Wait returns the delay that follows the given failure, counted from 1.
func (r Retry) Wait(failure int) time.Duration {
	if r.Backoff != Exponential {
		return time.Duration(r.Delay)
	}
	limit := schedule.MaxDuration
	if r.MaxDelay > 0 {
		limit = time.Duration(r.MaxDelay)
	}
	return time.Duration(min(math.Ldexp(float64(r.Delay), failure-1), float64(limit)))
}

// A Duration is written as 90s, 1h30m or 2d, and is never negative.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	length, err := schedule.ParseDuration(string(text))
	*d = Duration(length)
	return err
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// String leaves out trailing zero units: 1h, not 1h0m0s.
func (d Duration) String() string {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}
