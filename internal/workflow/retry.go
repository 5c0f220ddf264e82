package workflow

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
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
	limit := maxDuration
	if r.MaxDelay > 0 {
		limit = time.Duration(r.MaxDelay)
	}
	return time.Duration(min(math.Ldexp(float64(r.Delay), failure-1), float64(limit)))
}

// A Duration is written as 90s, 1h30m or 2d, and is never negative.
type Duration time.Duration

const (
	day         = 24 * time.Hour
	maxDuration = 36500 * day
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	var total time.Duration
	rest := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if count, after, found := strings.Cut(rest, "d"); found {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			total, rest = time.Duration(days)*day, "0h"+after
		}
	}
	part, err := time.ParseDuration(rest)
	if total += part; err != nil || total < 0 || total > maxDuration {
		return fmt.Errorf("%q is not a duration; give a number and a unit, as in 500ms, 30s, 1h30m or 2d", text)
	}
	*d = Duration(total)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// String leaves out trailing zero units: 1h, not 1h0m0s.
func (d Duration) String() string {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}
