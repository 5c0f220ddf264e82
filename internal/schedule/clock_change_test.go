package schedule_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

// Lord Howe changes by half an hour, and Santiago at midnight.
var changingZones = []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"}

// A reading is what a clock shows at one instant.
type reading struct {
	at     time.Time
	minute int // counted from 1970 as if the clock never changed
}

// watchClock looks at a zone's clock every five minutes for a year.
func watchClock(zone *time.Location, year int) []reading {
	var readings []reading
	for t := time.Date(year, 1, 10, 12, 0, 0, 0, zone); t.Year() == year || t.YearDay() < 10; t = t.Add(5 * time.Minute) {
		_, offset := t.Zone()
		readings = append(readings, reading{t, (int(t.Unix()) + offset) / 60})
	}
	return readings
}

// due is the rule in its plainest form. A fixed time is due when the clock
// first reaches or passes it; a time in every hour, whenever it shows.
func due(readings []reading, everyHour bool, matches func(hour, minute int) bool) []time.Time {
	var firings []time.Time
	reached := readings[0].minute
	for _, r := range readings[1:] {
		fires := false
		if everyHour {
			reached = r.minute - 1
		}
		for ; reached < r.minute; reached++ {
			fires = fires || matches((reached+1)/60%24, (reached+1)%60)
		}
		if fires {
			firings = append(firings, r.at)
		}
	}
	return firings
}

func TestYearOfFirings(t *testing.T) {
	at := func(hour, minute int) func(int, int) bool {
		return func(h, m int) bool { return h == hour && m == minute }
	}
	cases := []struct {
		rule      rule
		everyHour bool
		matches   func(hour, minute int) bool
	}{
		{rule{Cron: "0 9 * * *"}, false, at(9, 0)},
		{rule{Cron: "@daily"}, false, at(0, 0)},
		{rule{Cron: "30 0 * * *"}, false, at(0, 30)},
		{rule{Cron: "30 1 * * *"}, false, at(1, 30)},
		{rule{Cron: "0 2 * * *"}, false, at(2, 0)},
		{rule{Cron: "0 15 2 * * ?"}, false, at(2, 15)},
		{rule{Cron: "30 2 * * *"}, false, at(2, 30)},
		{rule{Cron: "30 23 * * *"}, false, at(23, 30)},
		{rule{Cron: "0 */2 * * *"}, false, func(h, m int) bool { return h%2 == 0 && m == 0 }},
		{rule{Cron: "*/10 0-3,23 * * *"}, false, func(h, m int) bool { return (h <= 3 || h == 23) && m%10 == 0 }},
		{rule{Cron: "@hourly"}, true, func(_, m int) bool { return m == 0 }},
		{rule{Cron: "45 0-23 * * *"}, true, func(_, m int) bool { return m == 45 }},
		{rule{Cron: "*/5 * * * *"}, true, func(_, m int) bool { return m%5 == 0 }},
		{rule{Every: "5m"}, true, func(_, m int) bool { return m%5 == 0 }},
		{rule{Every: "1d"}, false, at(0, 0)},
		{rule{Every: "1d", Start: "2020-01-01T01:45"}, false, at(1, 45)},
		{rule{Every: "1d", Start: "2020-01-01T02:15"}, false, at(2, 15)},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range changingZones {
		zone := must(schedule.Zone(name))
		// 2040 is a leap year past the zone's table, where Go works from a formula.
		for _, year := range []int{2027, 2040} {
			readings := watchClock(zone, year)
			var instants []time.Time
			for i := 1; i < len(readings); i++ {
				if readings[i].minute-readings[i-1].minute != 5 {
					for shift := -2 * time.Hour; shift <= 2*time.Hour; shift += 5 * time.Minute {
						near := readings[i].at.Add(shift)
						instants = append(instants, near.Add(-time.Second), near.Add(-1), near, near.Add(time.Second))
					}
				}
			}
			if len(instants) == 0 {
				t.Fatalf("%s has no clock change in %d", name, year)
			}
			for range 300 {
				instants = append(instants, readings[0].at.Add(time.Duration(random.Int64N(int64(360*24*time.Hour)))))
			}
			for _, c := range cases {
				s, want := must(c.rule.Compile(zone, nil)), due(readings, c.everyHour, c.matches)
				check := func(after, want time.Time) {
					if got, ok := s.Next(after); !ok || !got.Equal(want) || got.Location() != zone {
						t.Fatalf("%s, %+v: after %v got %v, want %v", name, c.rule, after, got, want)
					}
				}
				previous := readings[0].at
				for _, firing := range want {
					check(previous, firing)
					previous = firing
				}
				for _, after := range instants {
					next, _ := slices.BinarySearchFunc(want, after.Add(1), time.Time.Compare)
					check(after.UTC(), want[next])
				}
			}
		}
	}
}

// Hours and days begin exactly when @hourly and @daily fire, so each firing
// has a business date of its own, and each date a firing.
func TestYearOfPeriods(t *testing.T) {
	for _, name := range append([]string{"America/Havana"}, changingZones...) { // Havana repeats midnight
		zone := must(schedule.Zone(name))
		readings := watchClock(zone, 2027)
		for period, want := range map[schedule.Period][]time.Time{
			schedule.Hour: due(readings, true, func(_, m int) bool { return m == 0 }),
			schedule.Day:  due(readings, false, func(h, m int) bool { return h == 0 && m == 0 }),
		} {
			got := slices.Collect(period.Overlapping(want[0], want[len(want)-1].Add(1)))
			if !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Fatalf("%s: the %d %ss are not the %d expected", name, len(got), period, len(want))
			}
			back := schedule.DateRule{Period: period, Offset: -3}
			for i, date := range want[3:] {
				last := period.End(date).Add(-time.Second)
				if !back.Date(date).Equal(want[i]) || !back.Date(last).Equal(want[i]) || !back.Time(want[i]).Equal(date) {
					t.Fatalf("%s: %v and %v are not three %ss apart", name, want[i], date, period)
				}
				if text := period.Format(date); !must(schedule.ParseTime(text, zone)).Equal(date) {
					t.Fatalf("%s: %s does not read back as %v", name, text, date)
				}
			}
		}
	}
}

func TestPeriodsOfASpan(t *testing.T) {
	newYork := must(schedule.Zone("America/New_York"))
	for _, c := range []struct {
		period      schedule.Period
		first, last string // in New York
		zone        string // of the periods
		want        []string
	}{
		{schedule.Day, "2027-01-31", "2027-02-01", "America/New_York", []string{"2027-01-31", "2027-02-01"}},
		{schedule.Day, "2027-01-31", "2027-01-31", "Asia/Shanghai", []string{"2027-01-31", "2027-02-01"}},
		{schedule.Week, "2027-01-03", "2027-01-04", "America/New_York", []string{"2026-12-28", "2027-01-04"}},
		{schedule.Month, "2027-01-31", "2027-01-31", "America/New_York", []string{"2027-01-01"}},
		{schedule.Hour, "2027-01-02T22", "2027-01-02", "America/New_York", []string{"2027-01-02T22", "2027-01-02T23"}},
		{schedule.Hour, "2027-11-07T01", "2027-11-07T02", "America/New_York", []string{"2027-11-07T01", "2027-11-07T01:00-05:00", "2027-11-07T02"}},
		{schedule.Month, "2027-01-03", "2027-01-02", "UTC", nil},
	} {
		from := must(schedule.ParseTime(c.first, newYork))
		_, to, err := schedule.ParseSpan(c.last, newYork)
		var got []string
		for date := range c.period.Overlapping(from.In(must(schedule.Zone(c.zone))), to) {
			got = append(got, c.period.Format(date))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}
