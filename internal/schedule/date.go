// Package schedule says when: at which moments a schedule fires, which days are
// working days, and which period of data a moment stands for. It reads no clock
// and never uses the host's time zone: a time is read in the zone it carries.
package schedule

import (
	"fmt"
	"iter"
	"slices"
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
		t = hourStart(t).Add(time.Duration(n) * time.Hour)
		if n > 0 {
			t = t.Add(time.Hour - time.Second) // an hour on the way may have been a long one
		}
		return hourStart(t)
	case Week:
		return dayStart(year, month, day-(int(t.Weekday())+6)%7+7*n, t.Location())
	case Month:
		return dayStart(year, month+time.Month(n), 1, t.Location())
	default:
		return dayStart(year, month, day+n, t.Location())
	}
}

// End returns the start of the period after t's.
func (p Period) End(t time.Time) time.Time { return p.start(t, 1) }

// Overlapping yields the start of each period, in from's zone, that shares a
// moment with the span from from up to, but not including, to.
func (p Period) Overlapping(from, to time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for t := from; t.Before(to) && yield(p.start(t, 0)); {
			t = p.End(t)
		}
	}
}

// Format spells a business date so that [ParseTime] reads it back in the same
// zone: 2027-01-02, or 2027-01-02T03 for an hour. The second reading of a
// repeated hour carries its offset.
func (p Period) Format(date time.Time) string {
	switch {
	case p != Hour:
		return date.Format(time.DateOnly)
	case firstAt(wallOf(date), date.Location()).Equal(date):
		return date.Format("2006-01-02T15")
	default:
		return date.Format("2006-01-02T15:04Z07:00")
	}
}

// Key names a business date for matching between workflows, and sorts by time.
// A day is the same day in any zone, and an hour the same moment.
func (p Period) Key(date time.Time) string {
	if p == Hour {
		return date.UTC().Format(time.RFC3339)
	}
	return date.Format(time.DateOnly)
}

// Covering returns the start of each period, in zone, that a span of another
// workflow touches. Whole days are matched by their dates, not by the clock.
func (p Period) Covering(from, to time.Time, zone *time.Location) []time.Time {
	sameDay := func(t time.Time) time.Time { return dayStart(t.Year(), t.Month(), t.Day(), zone) }
	if p == Hour {
		return slices.Collect(p.Overlapping(from.In(zone), to))
	}
	return slices.Collect(p.Overlapping(sameDay(from), Day.End(sameDay(to.Add(-time.Second)))))
}

// hourStart is when the clock last showed a full hour. Where it changes by half
// an hour, that may be up to ninety minutes ago.
func hourStart(t time.Time) time.Time {
	for t = t.Truncate(time.Second); t.Minute() != 0 || t.Second() != 0; {
		t = t.Add(-time.Duration(t.Minute())*time.Minute - time.Duration(t.Second())*time.Second)
	}
	return t
}

// dayStart is midnight or, where a clock change skips it, the end of the gap.
func dayStart(year int, month time.Month, day int, zone *time.Location) time.Time {
	return firstAt(midnight(year, month, day), zone)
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
// taken in zone, by the rule for clock changes that schedules follow.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	m, err := parseMoment(text, zone)
	return m.from, err
}

// ParseSpan reads what [ParseTime] does, as the span that it names: all of a
// date, or one second. The span does not include to.
func ParseSpan(text string, zone *time.Location) (from, to time.Time, err error) {
	m, err := parseMoment(text, zone)
	return m.from, m.to, err
}

// A moment is a date or time that someone wrote.
type moment struct {
	from, to time.Time
	wall     time.Time // as written, even if the clock skips it
}

func parseMoment(text string, zone *time.Location) (moment, error) {
	for _, layout := range []string{"2006-1-2", "2006/1/2", "20060102"} {
		if wall, err := time.Parse(layout, text); err == nil {
			return moment{firstAt(wall, zone), firstAt(wall.Add(oneDay), zone), wall}, nil
		}
	}
	for _, day := range []string{"2006-01-02T", "2006-01-02 "} {
		for _, clock := range []string{"15:04:05Z07:00", "15:04Z07:00"} {
			if t, err := time.ParseInLocation(day+clock, text, zone); err == nil {
				t = t.In(zone)
				return moment{t, t.Add(time.Second), wallOf(t)}, nil
			}
		}
		for _, clock := range []string{"15:04:05", "15:04", "15"} {
			if wall, err := time.Parse(day+clock, text); err == nil {
				t := firstAt(wall, zone)
				return moment{t, t.Add(time.Second), wall}, nil
			}
		}
	}
	return moment{}, fmt.Errorf("%q is not a date or time; write it year first, as 2027-01-31 or 2027-01-31T02:00", text)
}
