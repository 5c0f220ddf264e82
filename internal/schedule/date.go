// Package schedule says when: which period of data a moment stands for.
// It reads no clock and never uses the host's time zone.
package schedule

import (
	"fmt"
	"time"
	_ "time/tzdata" // zones work on hosts that have no zone files
)

// A Period is the length of one business date.
type Period string

// The periods. A week starts on Monday.
const (
	Hour  Period = "hour"
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// A DateRule turns a run's logical time into its business date.
type DateRule struct {
	Period Period `json:"period,omitempty" enum:"hour,day,week,month" doc:"The length of one business date. Default: day."`
	Offset int    `json:"offset,omitempty" doc:"How many periods the business date lies from the run's logical time; -1 with period day is yesterday."`
}

// Date returns the start of the period that a run at t handles, in t's zone.
func (r DateRule) Date(t time.Time) time.Time { return r.Period.start(t, r.Offset) }

// Time returns the earliest logical time whose business date holds date.
func (r DateRule) Time(date time.Time) time.Time { return r.Period.start(date, -r.Offset) }

// start returns the start of the period that lies n periods from t's.
func (p Period) start(t time.Time, n int) time.Time {
	year, month, day := t.Date()
	switch p {
	case Hour:
		// Real hours, so both readings of a repeated hour are periods of their own.
		past := time.Duration(t.Minute())*time.Minute + time.Duration(t.Second())*time.Second
		return t.Truncate(time.Second).Add(time.Duration(n)*time.Hour - past)
	case Week:
		return dayStart(year, month, day-(int(t.Weekday())+6)%7+7*n, t.Location())
	case Month:
		return dayStart(year, month+time.Month(n), 1, t.Location())
	default:
		return dayStart(year, month, day+n, t.Location())
	}
}

// dayStart is midnight or, where a clock change skips it, the end of the gap.
func dayStart(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Day() != time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

// Zone returns the named IANA time zone, or UTC for no name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; use an IANA name such as Asia/Shanghai or UTC", name)
	}
	return zone, nil
}

// ParseTime reads an ISO 8601 date, or date and time. Without an offset it is
// taken in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{"2006-1-2", "2006/1/2", "20060102"} {
		if t, err := time.Parse(layout, text); err == nil {
			return dayStart(t.Year(), t.Month(), t.Day(), zone), nil
		}
	}
	for _, day := range []string{"2006-01-02T", "2006-01-02 "} {
		for _, clock := range []string{"15:04:05Z07:00", "15:04Z07:00", "15:04:05", "15:04", "15"} {
			if t, err := time.ParseInLocation(day+clock, text, zone); err == nil {
				return t.In(zone), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date or time; write it year first, as 2027-01-31 or 2027-01-31T02:00", text)
}
