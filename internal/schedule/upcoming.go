package schedule

import "time"

// Upcoming returns the firings after a time: count of them, or all that are left.
func (s *Schedule) Upcoming(after time.Time, count int) []time.Time {
	firings := []time.Time{}
	for more := true; more && len(firings) < count; {
		if after, more = s.Next(after); more {
			firings = append(firings, after)
		}
	}
	return firings
}
