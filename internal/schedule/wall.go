package schedule

import (
	"math/bits"
	"time"
)

// A wall time is what a clock shows, held as a time in UTC so that every day
// has 24 hours. Rules are worked out in wall time, then placed in their zone.

const oneDay = 24 * time.Hour

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

func wallOf(t time.Time) time.Time { return t.UTC().Add(offsetOf(t)) }

// firstAt returns when the zone's clock first shows wall or, if a change skips
// that, the end of the gap. [time.Date] promises neither.
func firstAt(wall time.Time, zone *time.Location) time.Time {
	// No offset reaches a day, so this one is from before any change near wall.
	before := offsetOf(wall.Add(-oneDay).In(zone))
	t := wall.Add(-before).In(zone)
	after := offsetOf(t)
	if after == before {
		return t
	}
	if t = wall.Add(-after).In(zone); offsetOf(t) != after {
		_, t = t.ZoneBounds()
	}
	return t
}

// OnDay returns t's time of day on another date, in t's zone, by the rule for
// clock changes that schedules follow.
func OnDay(t, date time.Time) time.Time {
	shift := midnight(date.Date()).Unix() - midnight(t.Date()).Unix()
	if shift == 0 {
		return t // which may be the second reading of a repeated time
	}
	return firstAt(time.Unix(wallOf(t).Unix()+shift, 0).UTC(), t.Location())
}

// A set holds numbers from 0 to 63.
type set uint64

// span is the numbers from first to last.
func span(first, last int) set { return 1<<(last+1) - 1<<first }

func (s set) has(n int) bool { return s>>n&1 != 0 }

// from returns the least member that is n or more.
func (s set) from(n int) (int, bool) { return n + bits.TrailingZeros64(uint64(s>>n)), s>>n != 0 }

// nth keeps only the nth member, counted from 1, or back from -1.
func (s set) nth(n int) set {
	if n < 0 {
		n += bits.OnesCount64(uint64(s)) + 1
	}
	if n < 1 {
		return 0
	}
	for ; n > 1 && s != 0; n-- {
		s &= s - 1
	}
	return s & -s
}

// The years in which schedules fire, and so where every search ends.
const firstYear, lastYear = 1970, 2199

// A month is one page of the calendar. Its sets hold days, from 1.
type month struct {
	year  int
	month time.Month
}

func monthOf(t time.Time) month {
	year, number, _ := t.Date()
	return month{year, number}
}

func (m month) day(n int) time.Time { return midnight(m.year, m.month, n) }

func (m month) length() int { return midnight(m.year, m.month+1, 0).Day() }

// falling returns the days that fall on the given weekdays, with Sunday as 0.
func (m month) falling(weekdays set) set {
	const weekly = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	return weekdays * weekly >> m.day(1).Weekday() << 1 & span(1, m.length())
}

// A dayChoice picks days from any month.
type dayChoice func(month) set

func everyDay(m month) set { return span(1, m.length()) }

// from returns the first wall time, from wall on, that lies on a chosen day.
func (choose dayChoice) from(wall time.Time) (time.Time, bool) {
	for m, first := monthOf(wall), wall.Day(); m.year <= lastYear; m, first = monthOf(m.day(32)), 1 {
		if day, ok := choose(m).from(first); ok {
			return latest(wall, m.day(day)), true
		}
	}
	return time.Time{}, false
}

func (choose dayChoice) and(other dayChoice) dayChoice {
	return func(m month) set { return choose(m) & other(m) }
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
