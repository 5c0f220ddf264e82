package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func parseCron(text string) (*cron, error) {
	fields := strings.Fields(strings.ToUpper(text))
	switch {
	case len(fields) == 1 && fields[0][0] == '@':
		return parseShorthand(fields[0])
	case strings.HasPrefix(text, "@every"):
		return nil, errors.New("an interval is not cron; use the key every, as in every: 90m")
	case strings.Contains(text, "TZ="):
		return nil, errors.New("the zone is not part of the expression; use the key timezone")
	case len(fields) == 5:
		return parseUnix(fields)
	case len(fields) == 6:
		return parseQuartz(append(fields, "*"))
	case len(fields) == 7:
		return parseQuartz(fields)
	}
	return nil, fmt.Errorf("it has %d fields; write five (minute hour day month weekday), or for Quartz six or seven (second first, year last)", len(fields))
}

func parseShorthand(name string) (*cron, error) {
	switch name {
	case "@HOURLY":
		return parseCron("0 * * * *")
	case "@DAILY", "@MIDNIGHT":
		return parseCron("0 0 * * *")
	case "@WEEKLY":
		return parseCron("0 0 * * SUN")
	case "@MONTHLY":
		return parseCron("0 0 1 * *")
	case "@YEARLY", "@ANNUALLY":
		return parseCron("0 0 1 1 *")
	}
	return nil, errors.New("there is no such shorthand; choose from @hourly, @daily, @weekly, @monthly, @yearly")
}

func parseUnix(fields []string) (*cron, error) {
	dayText, weekdayText := fields[2], fields[4]
	if strings.ContainsAny(dayText, "?LW") || strings.ContainsAny(weekdayText, "?L#") {
		return nil, errors.New("five fields are Unix cron, which has no ?, L, W or #; write * for any day, or put a field for seconds first to get Quartz, where Sunday is 1")
	}
	var p cronParser
	c := &cron{seconds: 1, minutes: p.set(minuteField, fields[0]), hours: p.set(hourField, fields[1])}
	days, months, weekdays := p.set(dayField, dayText), p.set(monthField, fields[3]), p.set(unixWeekdayField, weekdayText)
	weekdays = (weekdays | weekdays>>7) & span(0, 6)
	// As in Vixie cron, it is the first character that says whether a field restricts.
	either := dayText[0] != '*' && weekdayText[0] != '*'
	c.days = func(m month) set {
		switch {
		case !months.has(int(m.month)):
			return 0
		case either:
			return days&everyDay(m) | m.falling(weekdays)
		default:
			return days & m.falling(weekdays)
		}
	}
	return c, p.err
}

func parseQuartz(fields []string) (*cron, error) {
	dayText, weekdayText := fields[3], fields[5]
	anyDay, anyWeekday := dayText == "?" || dayText == "*", weekdayText == "?" || weekdayText == "*"
	weekdayName, _, _ := strings.Cut(weekdayText, "#")
	switch {
	case fields[2] == "?" || fields[4] == "?":
		return nil, errors.New("? stands only for the day or the weekday; if the fields begin with minutes and end with a year, put 0 first for the seconds")
	case !anyDay && !anyWeekday:
		return nil, errors.New("it restricts both the day and the weekday, which Quartz does not allow; write ? for one of them")
	case dayText == "*" && strings.ContainsAny(weekdayName, "0123456789"):
		// Quartz insists on a ?, so this was written for something else.
		return nil, fmt.Errorf("weekday %q is ambiguous: 1 is Sunday in Quartz, but Monday in Spring and others that need no ?; use names such as MON-FRI, or write ? for the day to get Quartz's numbers", weekdayText)
	}
	p := cronParser{quartz: true}
	c := &cron{seconds: p.set(secondField, fields[0]), minutes: p.set(minuteField, fields[1]), hours: p.set(hourField, fields[2])}
	days := dayChoice(everyDay)
	if !anyDay {
		days = p.quartzDays(dayText)
	} else if !anyWeekday {
		days = p.quartzWeekdays(weekdayText)
	}
	months := p.set(monthField, fields[4])
	var years [lastYear - firstYear + 1]bool
	p.each(yearField, fields[6], func(year int) { years[year-firstYear] = true })
	c.days = func(m month) set {
		if m.year < firstYear || !years[m.year-firstYear] || !months.has(int(m.month)) {
			return 0
		}
		return days(m) & everyDay(m)
	}
	return c, p.err
}

// quartzDays reads a list of days, or one of L, L-n and n, with or without W.
func (p *cronParser) quartzDays(text string) dayChoice {
	if !strings.ContainsAny(text, "LW") {
		days := p.set(dayField, text)
		return func(month) set { return days }
	}
	p.alone(dayField, text)
	text, nearest := strings.CutSuffix(text, "W")
	back, fromEnd := strings.CutPrefix(text, "L-")
	var n int // from the first day or, if not positive, back from the last
	if fromEnd {
		n = -p.number(field{name: "days before L", max: 30}, back)
	} else if text != "L" {
		n = p.number(dayField, text)
	}
	return func(m month) set {
		day := n
		if n <= 0 {
			day += m.length()
		}
		if day < 1 || day > m.length() {
			return 0
		}
		if nearest {
			day = m.nearestWeekday(day)
		}
		return 1 << day
	}
}

// nearestWeekday returns the nearest Monday to Friday within the month.
func (m month) nearestWeekday(day int) int {
	switch weekday := m.day(day).Weekday(); {
	case weekday == time.Saturday && day == 1:
		return day + 2
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == m.length():
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	}
	return day
}

// quartzWeekdays reads a list of weekdays, or one of L, nL and n#k.
func (p *cronParser) quartzWeekdays(text string) dayChoice {
	if text == "L" {
		text = "SAT"
	}
	if !strings.ContainsAny(text, "L#") {
		weekdays := p.set(quartzWeekdayField, text) >> 1
		return func(m month) set { return m.falling(weekdays) }
	}
	p.alone(quartzWeekdayField, text)
	name, count, counted := strings.Cut(text, "#")
	nth := -1
	if counted {
		nth = p.number(field{name: "count after #", min: 1, max: 5}, count)
	} else {
		name = strings.TrimSuffix(name, "L")
	}
	weekday := set(1) << p.number(quartzWeekdayField, name) >> 1
	return func(m month) set { return m.falling(weekday).nth(nth) }
}

// A field is one position of a cron expression.
type field struct {
	name     string
	min, max int
	names    []string // of the values from min on
}

var (
	weekdayNames = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}

	secondField        = field{name: "second", max: 59}
	minuteField        = field{name: "minute", max: 59}
	hourField          = field{name: "hour", max: 23}
	dayField           = field{name: "day", min: 1, max: 31}
	monthField         = field{"month", 1, 12, []string{"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"}}
	unixWeekdayField   = field{"weekday", 0, 7, weekdayNames}
	quartzWeekdayField = field{"Quartz weekday", 1, 7, weekdayNames}
	yearField          = field{name: "year", min: firstYear, max: lastYear}
)

// A cronParser keeps the first error. What it returns after one is only valid
// enough to go on with.
type cronParser struct {
	quartz bool
	err    error
}

func (p *cronParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *cronParser) alone(f field, text string) {
	if strings.Contains(text, ",") {
		p.fail("%s %q has L, W or # in a list; give each its own schedule", f.name, text)
	}
}

func (p *cronParser) number(f field, text string) int {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i
	}
	if n, err := strconv.ParseUint(text, 10, 16); err == nil && int(n) >= f.min && int(n) <= f.max {
		return int(n)
	}
	names := ""
	if f.names != nil {
		names = fmt.Sprintf(", or %s (%d) to %s", f.names[0], f.min, f.names[len(f.names)-1])
	}
	p.fail("%s cannot be %q; use %d to %d%s", f.name, text, f.min, f.max, names)
	return f.min
}

func (p *cronParser) set(f field, text string) set {
	var s set
	p.each(f, text, func(n int) { s |= 1 << n })
	return s
}

// each visits the values of a list of *, a and a-b, each with or without /step.
func (p *cronParser) each(f field, text string, visit func(int)) {
	size := f.max - f.min + 1
	for item := range strings.SplitSeq(text, ",") {
		bounds, stepText, stepped := strings.Cut(item, "/")
		step := 1
		if stepped {
			if step, _ = strconv.Atoi(stepText); step < 1 || step > size {
				p.fail("%s %q needs a step from 1 to %d; for a longer interval use the key every", f.name, item, size)
				return
			}
			bounds = cmp.Or(bounds, "*")
		}
		first, last := p.bounds(f, bounds, stepped)
		if last < first {
			if !p.quartz || f.name == yearField.name {
				p.fail("%s %q runs backwards; put the lower value first, or split it as in %d-%d,%d-%d", f.name, item, first, f.max, f.min, last)
			}
			last += size
		}
		for n := first; n <= last; n += step {
			visit(f.min + (n-f.min)%size)
		}
	}
}

func (p *cronParser) bounds(f field, text string, stepped bool) (first, last int) {
	if text == "*" {
		return f.min, f.max
	}
	firstText, lastText, ranged := strings.Cut(text, "-")
	first = p.number(f, firstText)
	sundayTwice := f.name == unixWeekdayField.name
	switch {
	case ranged:
		if last = p.number(f, lastText); sundayTwice && last == 0 && first > 0 {
			last = f.max
		}
		return first, last
	case !stepped:
		return first, first
	case sundayTwice:
		return first, max(first, int(time.Saturday))
	}
	return first, f.max
}
