package schedule

import "time"

// A cron fires at chosen times of chosen days.
type cron struct {
	seconds, minutes, hours set
	days                    dayChoice
}

// first returns the earliest firing from from on, in from's zone.
func (c *cron) first(from time.Time) (time.Time, bool) {
	if c.hours == span(0, 23) {
		return c.firstShown(from)
	}
	// A second earlier, so that a gap which ends at from is still ahead.
	for wall := wallOf(from.Add(-time.Second)).Add(time.Second); ; {
		match, ok := c.match(wall)
		if !ok {
			return time.Time{}, false
		}
		t := firstAt(match, from.Location())
		if !t.Before(from) {
			return t, true
		}
		// The clock went back, and this time has had its firing.
		_, change := t.ZoneBounds()
		wall = change.UTC().Add(offsetOf(t))
	}
}

// firstShown fires whenever the clock shows a matching time, which keeps the
// pace of a schedule for every hour. It tries one stretch of constant offset
// after another.
func (c *cron) firstShown(from time.Time) (time.Time, bool) {
	for {
		match, ok := c.match(wallOf(from))
		t := match.Add(-offsetOf(from)).In(from.Location())
		_, change := from.ZoneBounds()
		switch {
		case change.IsZero():
			return t, ok
		case !change.After(from):
			// Go ends the last stretch of a leap year a day early.
			change = change.Add(oneDay)
		}
		switch {
		case ok && t.Before(change):
			return t, true
		case change.Sub(from) <= oneDay: // near enough to bring a past match back
			from = change
		case ok:
			from = latest(change, t.Add(-oneDay))
		default:
			return time.Time{}, false
		}
	}
}

// match returns the first matching wall time from wall on.
func (c *cron) match(wall time.Time) (time.Time, bool) {
	for {
		var ok bool
		if wall, ok = c.days.from(wall); !ok {
			return time.Time{}, false
		}
		day := wall.Truncate(oneDay)
		if clock, ok := c.clock(wall.Clock()); ok {
			return day.Add(clock), true
		}
		wall = day.Add(oneDay)
	}
}

// clock returns the first matching time of day from the given one on.
func (c *cron) clock(hour, minute, second int) (time.Duration, bool) {
	// A field that has run out carries into the next larger one, and one that
	// has to move starts the smaller ones afresh.
	if _, ok := c.seconds.from(second); !ok {
		minute, second = minute+1, 0
	}
	if _, ok := c.minutes.from(minute); !ok {
		hour, minute, second = hour+1, 0, 0
	}
	if !c.hours.has(hour) {
		minute, second = 0, 0
	}
	if !c.minutes.has(minute) {
		second = 0
	}
	second, _ = c.seconds.from(second)
	minute, _ = c.minutes.from(minute)
	hour, ok := c.hours.from(hour)
	return time.Duration(hour*3600+minute*60+second) * time.Second, ok
}
