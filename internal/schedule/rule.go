package schedule

import (
	"errors"
	"fmt"
	"time"
)

// A Rule says when a schedule fires, as its author wrote it.
type Rule struct {
	Cron           string `json:"cron,omitempty" short:"true" doc:"Five fields are Unix cron; six or seven are Quartz, where Sunday is 1."`
	Every          string `json:"every,omitempty" doc:"An interval such as 90m or 2d, in place of cron. It counts from start, else from midnight on Monday 2001-01-01."`
	Timezone       string `json:"timezone,omitempty" doc:"An IANA zone such as Asia/Shanghai. Default: the workflow's."`
	Start          string `json:"start,omitempty" doc:"The first date or time at which it may fire."`
	End            string `json:"end,omitempty" doc:"The last date or time at which it may fire. A date includes all of that day."`
	OnlyWorkdays   bool   `json:"only_workdays,omitempty" doc:"Fire only on working days."`
	WorkdayOfMonth int    `json:"workday_of_month,omitempty" doc:"Fire only on this working day of each month: 3 is the third, -1 the last."`
	Calendar       string `json:"calendar,omitempty" doc:"The calendar that says which days are working days. Default: Monday to Friday."`
}

// A KeyError says which key of a [Rule] or [Calendar] is wrong. Every error
// from checking or compiling one is a *KeyError.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }

func keyErrorf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Errorf(format, args...)}
}

// A Schedule is a valid rule. It never changes, so it may be shared.
type Schedule struct {
	zone     *time.Location
	from, to time.Time // it fires from from on, and before to
	// first returns the earliest firing from a whole second on, whatever the bounds.
	first func(time.Time) (time.Time, bool)
}

// Next returns the first firing strictly after the given time, in the
// schedule's zone, or false if there is none.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	from := latest(after, s.from.Add(-time.Nanosecond)).Truncate(time.Second).Add(time.Second)
	if !from.Before(s.to) {
		return time.Time{}, false
	}
	if t, ok := s.first(from.In(s.zone)); ok && t.Before(s.to) {
		return t, true
	}
	return time.Time{}, false
}

// Check finds all that [Rule.Compile] does, except what depends on the named
// calendar: that it exists, and leaves a day to fire on.
func (r Rule) Check(zone *time.Location) error {
	days, err := r.days(nil)
	if err != nil {
		return err
	}
	if r.Calendar != "" {
		days = everyDay
	}
	_, err = r.compile(zone, days)
	return err
}

// Compile returns the schedule, given the workflow's zone. It refuses a rule
// that never fires; one whose firings are all in the past is valid.
func (r Rule) Compile(zone *time.Location, calendars Calendars) (*Schedule, error) {
	workdays, err := calendars.Find(r.Calendar)
	if err != nil {
		return nil, &KeyError{"calendar", err}
	}
	days, err := r.days(workdays)
	if err != nil {
		return nil, err
	}
	return r.compile(zone, days)
}

// days returns the days that the keys about working days allow.
func (r Rule) days(workdays *Workdays) (dayChoice, error) {
	switch n := r.WorkdayOfMonth; {
	case n < -31 || n > 31:
		return nil, keyErrorf("workday_of_month", "no month has a working day %d; count from 1, or back from -1", n)
	case n != 0:
		return func(m month) set { return workdays.in(m).nth(n) }, nil
	case r.OnlyWorkdays:
		return workdays.in, nil
	case r.Calendar != "":
		return nil, keyErrorf("calendar", "nothing uses it; add only_workdays: true, or workday_of_month")
	}
	return everyDay, nil
}

func (r Rule) compile(zone *time.Location, days dayChoice) (*Schedule, error) {
	var err error
	if r.Timezone != "" {
		if zone, err = Zone(r.Timezone); err != nil {
			return nil, &KeyError{"timezone", err}
		}
	}
	s := &Schedule{zone: zone, from: dayStart(firstYear, 1, 1, zone), to: dayStart(lastYear+1, 1, 1, zone)}
	origin, err := s.narrow(r.Start, r.End)
	if err != nil {
		return nil, err
	}
	if s.first, err = r.pace(origin, days); err != nil {
		return nil, err
	}
	if _, fires := s.Next(time.Time{}); fires {
		return s, nil
	}
	// Without the days, does it fire? That tells which key to blame.
	s.first, _ = r.pace(origin, everyDay)
	if _, fires := s.Next(time.Time{}); !fires {
		key := "end"
		if r.End == "" {
			key = "start"
		}
		return nil, keyErrorf(key, "the schedule never fires between its start and end; widen them")
	}
	if r.WorkdayOfMonth != 0 {
		return nil, keyErrorf("workday_of_month", "the schedule never fires on working day %d of a month; choose another, or let it fire every day", r.WorkdayOfMonth)
	}
	return nil, keyErrorf("only_workdays", "the schedule never fires on a working day; change its days, or remove this key")
}

// narrow applies a start and an end, and returns what intervals count from.
func (s *Schedule) narrow(start, end string) (origin moment, err error) {
	monday := midnight(2001, 1, 1)
	origin = moment{from: firstAt(monday, s.zone), wall: monday}
	if start != "" {
		if origin, err = s.bound("start", start); err != nil {
			return origin, err
		}
		s.from = origin.from
	}
	if end != "" {
		last, err := s.bound("end", end)
		if err != nil {
			return origin, err
		}
		if last.to.Before(s.to) {
			s.to = last.to
		}
		if start != "" && !s.to.After(s.from) {
			return origin, keyErrorf("end", "%s is before the start, %s; correct one of them", end, start)
		}
	}
	return origin, nil
}

// bound reads a start or an end. An end may be as far off as 9999, which is
// how some write "never".
func (s *Schedule) bound(key, text string) (moment, error) {
	m, err := parseMoment(text, s.zone)
	switch year := m.wall.Year(); {
	case err != nil:
		return m, &KeyError{key, err}
	case year < firstYear || year > lastYear && key == "start":
		return m, keyErrorf(key, "%s is out of range; schedules fire from %d to %d", text, firstYear, lastYear)
	}
	return m, nil
}

// pace reads cron or every.
func (r Rule) pace(origin moment, days dayChoice) (first func(time.Time) (time.Time, bool), err error) {
	switch {
	case r.Cron != "" && r.Every != "":
		return nil, keyErrorf("every", "a schedule has cron or every, not both; remove one")
	case r.Every != "":
		step, err := parseInterval(r.Every)
		if err != nil {
			return nil, &KeyError{"every", err}
		}
		return (&interval{step, origin, days}).first, nil
	case r.Cron == "":
		return nil, keyErrorf("cron", `the schedule does not say when; give cron, as in "0 2 * * *", or every, as in 90m`)
	}
	c, err := parseCron(r.Cron)
	if err == nil {
		if _, fires := c.days.from(midnight(firstYear, 1, 1)); !fires {
			err = errors.New("it never fires, as none of its months has such a day; change the day or the month")
		}
	}
	if err != nil {
		return nil, keyErrorf("cron", "in %q: %w", r.Cron, err)
	}
	c.days = c.days.and(days)
	return c.first, nil
}
