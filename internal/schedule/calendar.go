package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Calendar says which days are working days, as its author wrote it.
type Calendar struct {
	Weekend  []string `json:"weekend,omitzero" enum:"mon,tue,wed,thu,fri,sat,sun" doc:"The days of the week that are not worked; [] for none. Default: sat and sun."`
	Holidays []string `json:"holidays,omitempty" doc:"Days off: dates such as 2027-01-01, and ranges such as 2027-10-01..2027-10-07."`
	Workdays []string `json:"workdays,omitempty" doc:"Dates and ranges that are worked even on a weekend or within holidays."`
}

// Limits on a calendar and its arithmetic.
const (
	maxRangeDays    = 366
	maxWorkdayShift = 10_000
)

// Workdays are a valid calendar's working days, which never run out in either
// direction. Nil is Monday to Friday. The methods look only at a time's date,
// and give dates as midnight in UTC.
type Workdays struct {
	weekdays     set // Sunday is 0
	off, besides map[month]set
}

// Compile checks a calendar and returns its working days.
func (c Calendar) Compile() (*Workdays, error) {
	w := &Workdays{weekdays: mondayToFriday}
	if c.Weekend != nil {
		w.weekdays = span(0, 6)
	}
	for _, name := range c.Weekend {
		weekday := slices.Index(weekdayNames, strings.ToUpper(name))
		if weekday < 0 {
			return nil, keyErrorf("weekend", "%q is not a day of the week; choose from mon, tue, wed, thu, fri, sat, sun", name)
		}
		w.weekdays &^= 1 << weekday
	}
	if w.weekdays == 0 {
		return nil, keyErrorf("weekend", "it leaves no working day; take at least one day out")
	}
	var err error
	if w.off, err = parseDays(c.Holidays); err != nil {
		return nil, &KeyError{"holidays", err}
	}
	if w.besides, err = parseDays(c.Workdays); err != nil {
		return nil, &KeyError{"workdays", err}
	}
	return w, nil
}

func parseDays(entries []string) (map[month]set, error) {
	days := map[month]set{}
	for _, entry := range entries {
		firstText, lastText, ranged := strings.Cut(entry, "..")
		if !ranged {
			lastText = firstText
		}
		first, firstErr := time.Parse(time.DateOnly, strings.TrimSpace(firstText))
		last, lastErr := time.Parse(time.DateOnly, strings.TrimSpace(lastText))
		switch {
		case cmp.Or(firstErr, lastErr) != nil:
			return nil, fmt.Errorf("%q is not a date or range; write 2027-01-01, or 2027-10-01..2027-10-07", entry)
		case last.Before(first):
			return nil, fmt.Errorf("%q ends before it starts; put the earlier date first", entry)
		case last.Sub(first) >= maxRangeDays*oneDay:
			return nil, fmt.Errorf("%q is longer than %d days; check the years, or split it", entry, maxRangeDays)
		}
		for day := first; !day.After(last); day = day.Add(oneDay) {
			days[monthOf(day)] |= 1 << day.Day()
		}
	}
	return days, nil
}

const mondayToFriday set = 0b0111110

func (w *Workdays) in(m month) set {
	if w == nil {
		return m.falling(mondayToFriday)
	}
	return m.falling(w.weekdays)&^w.off[m] | w.besides[m]
}

// Has reports whether date is a working day.
func (w *Workdays) Has(date time.Time) bool { return w.in(monthOf(date)).has(date.Day()) }

// Add returns the nth working day after date or, for a negative n, before it.
// For 0 it returns the same date, worked or not.
func (w *Workdays) Add(date time.Time, n int) (time.Time, error) {
	if n < -maxWorkdayShift || n > maxWorkdayShift {
		return time.Time{}, fmt.Errorf("cannot move by %d working days; the limit is %d", n, maxWorkdayShift)
	}
	date = midnight(date.Date())
	for step := cmp.Compare(n, 0); n != 0; {
		if date = date.Add(time.Duration(step) * oneDay); w.Has(date) {
			n -= step
		}
	}
	return date, nil
}

// Nth returns the nth working day of date's month, counted from 1, or back from -1.
func (w *Workdays) Nth(date time.Time, n int) (time.Time, error) {
	m := monthOf(date)
	day, ok := w.in(m).nth(n).from(1)
	if !ok {
		return time.Time{}, fmt.Errorf("%s %d has no working day %d; count from 1, or back from -1", m.month, m.year, n)
	}
	return m.day(day), nil
}

// Calendars are compiled calendars, by name.
type Calendars map[string]*Workdays

// Find returns the named calendar, or Monday to Friday for no name.
func (cs Calendars) Find(name string) (*Workdays, error) {
	workdays, found := cs[name]
	if !found && name != "" {
		return nil, fmt.Errorf("there is no calendar %q; create it, or name none for Monday to Friday", name)
	}
	return workdays, nil
}
