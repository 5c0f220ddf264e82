package schedule_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

type rule = schedule.Rule

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func take(s *schedule.Schedule, after time.Time, count int) []time.Time {
	var firings []time.Time
	for t, ok := s.Next(after); ok && len(firings) < count; t, ok = s.Next(t) {
		firings = append(firings, t)
	}
	return firings
}

// 2027-01-01 is a Friday.
var office = schedule.Calendars{"office": must(schedule.Calendar{
	Holidays: []string{"2027-01-01", "2027-02-01..2027-02-28"},
	Workdays: []string{"2027-01-03", "2027-02-10"},
}.Compile())}

func TestFirings(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct {
		rule  rule
		after string // default: the last second of 2026
		want  string // in the rule's zone; a final . means that no more follow
	}{
		// Unix.
		{rule{Cron: "30 2 * * *"}, "2027-01-01T02:30", "2027-01-02T02:30 2027-01-03T02:30"},
		{rule{Cron: "30 2 * * *"}, "2027-01-01T02:29:59.9", "2027-01-01T02:30"},
		{rule{Cron: " 10-30/15,59\t1,22 * * * "}, "2027-01-01T01:20", "2027-01-01T01:25 2027-01-01T01:59 2027-01-01T22:10"},
		{rule{Cron: "40/15 * * * *"}, "", "2027-01-01T00:40 2027-01-01T00:55 2027-01-01T01:40"},
		{rule{Cron: "0 0 * * 0"}, "", "2027-01-03 2027-01-10"},
		{rule{Cron: "0 0 * * 7"}, "", "2027-01-03 2027-01-10"},
		{rule{Cron: "0 0 * * 1/2"}, "", "2027-01-01 2027-01-04 2027-01-06"},
		{rule{Cron: "0 0 * feb sat-sun"}, "", "2027-02-06 2027-02-07 2027-02-13"},
		{rule{Cron: "0 0 5 * MON"}, "", "2027-01-04 2027-01-05 2027-01-11"},
		{rule{Cron: "0 0 */2 * MON"}, "", "2027-01-11 2027-01-25 2027-02-01"},
		{rule{Cron: "0 0 30 2 MON"}, "2027-02-20", "2027-02-22 2028-02-07"},
		{rule{Cron: "0 0 29 2 *"}, "2096-01-01", "2096-02-29 2104-02-29"},
		{rule{Cron: "@hourly"}, "", "2027-01-01T00 2027-01-01T01"},
		{rule{Cron: "@daily"}, "", "2027-01-01 2027-01-02"},
		{rule{Cron: "@weekly"}, "", "2027-01-03 2027-01-10"},
		{rule{Cron: "@monthly"}, "", "2027-01-01 2027-02-01"},
		{rule{Cron: "@yearly"}, "2198-01-01", "2199-01-01 ."},
		// Quartz.
		{rule{Cron: "0 0 0 ? * 1"}, "", "2027-01-03 2027-01-10"},
		{rule{Cron: "0 0 0 ? * 7-2"}, "", "2027-01-02 2027-01-03 2027-01-04 2027-01-09"},
		{rule{Cron: "0 0 0 ? * MON-FRI/2"}, "", "2027-01-01 2027-01-04 2027-01-06"},
		{rule{Cron: "/20 0 22-2/2 * * *"}, "2027-01-01T02:00:20", "2027-01-01T02:00:40 2027-01-01T22"},
		{rule{Cron: "0 0 0 L * ?"}, "2028-01-01", "2028-01-31 2028-02-29"},
		{rule{Cron: "0 0 0 L-2 * ?"}, "", "2027-01-29 2027-02-26"},
		{rule{Cron: "0 0 0 L-30 * ?"}, "", "2027-01-01 2027-03-01 2027-05-01"},
		{rule{Cron: "0 0 0 LW * ?"}, "", "2027-01-29 2027-02-26 2027-03-31"},
		{rule{Cron: "0 0 0 L-1W * ?"}, "", "2027-01-29 2027-02-26 2027-03-30"},
		{rule{Cron: "0 0 0 1W 5,8 ?"}, "", "2027-05-03 2027-08-02"},
		{rule{Cron: "0 0 0 31W * ?"}, "", "2027-01-29 2027-03-31 2027-05-31"},
		{rule{Cron: "0 0 0 ? * 6L"}, "", "2027-01-29 2027-02-26"},
		{rule{Cron: "0 0 0 ? * L"}, "", "2027-01-02 2027-01-09"},
		{rule{Cron: "0 0 0 ? * 6#3"}, "", "2027-01-15 2027-02-19"},
		{rule{Cron: "0 0 0 * * FRI#5"}, "", "2027-01-29 2027-04-30"},
		{rule{Cron: "0 0 0 1 1 ? 2020,2028-2032/4"}, "", "2028-01-01 2032-01-01 ."},
		// Intervals.
		{rule{Every: "15m"}, "", "2027-01-01T00:00 2027-01-01T00:15"},
		{rule{Every: "7d"}, "", "2027-01-04 2027-01-11"},
		{rule{Every: "1d12h", Start: "2027-01-05T00"}, "", "2027-01-05T00 2027-01-06T12"},
		{rule{Every: "7d"}, "1999-12-31", "2000-01-03"},
		{rule{Every: "1h", Timezone: "Asia/Kathmandu"}, "", "2027-01-01T00 2027-01-01T01"},
		{rule{Every: "1h30m", Start: "2027-01-05T01:10"}, "", "2027-01-05T01:10 2027-01-05T02:40"},
		{rule{Every: "2d", Start: "2027-03-12T09", Timezone: newYork}, "", "2027-03-12T09 2027-03-14T09"},
		{rule{Every: "12h", Start: "2027-03-13T21", Timezone: newYork}, "", "2027-03-13T21 2027-03-14T10"},
		{rule{Every: "24h", Start: "2027-03-14T02:30", Timezone: newYork}, "", "2027-03-14T03 2027-03-15T02:30"},
		{rule{Every: "1d", Start: "2027-11-07T01:30-05:00", Timezone: newYork}, "", "2027-11-07T01:30-05:00 2027-11-08T01:30"},
		// Bounds.
		{rule{Cron: "0 23 * * *", Start: "2027-02-01", End: "2027-02-02", Timezone: newYork}, "", "2027-02-01T23 2027-02-02T23 ."},
		{rule{Cron: "@hourly", Start: "2027-02-01T05", End: "2027-02-01 06:00:00"}, "", "2027-02-01T05 2027-02-01T06 ."},
		{rule{Cron: "@daily", End: "9999-12-31"}, "", "2027-01-01"},
		{rule{Cron: "@daily", End: "2020-12-31"}, "", "."},
		// Working days.
		{rule{Cron: "@daily", OnlyWorkdays: true}, "", "2027-01-01 2027-01-04"},
		{rule{Cron: "@daily", OnlyWorkdays: true, Calendar: "office"}, "", "2027-01-03 2027-01-04"},
		{rule{Cron: "0 9 * * *", WorkdayOfMonth: 3, Calendar: "office"}, "", "2027-01-05T09 2027-03-03T09"},
		{rule{Cron: "0 9 * * *", WorkdayOfMonth: -1, Calendar: "office"}, "", "2027-01-29T09 2027-02-10T09 2027-03-31T09"},
		{rule{Cron: "0 9 * * SUN", OnlyWorkdays: true, Calendar: "office"}, "", "2027-01-03T09 ."},
		{rule{Every: "10h", Start: "2027-01-01T09", OnlyWorkdays: true}, "", "2027-01-01T09 2027-01-01T19 2027-01-04T07"},
		{rule{Every: "1d", WorkdayOfMonth: 2}, "", "2027-01-04 2027-02-02"},
		// Clock changes.
		{rule{Cron: "30 2 * * *", Timezone: newYork}, "2027-03-14", "2027-03-14T03:00-04:00 2027-03-15T02:30"},
		{rule{Cron: "30 1 * * *", Timezone: newYork}, "2027-11-07", "2027-11-07T01:30-04:00 2027-11-08T01:30"},
		{rule{Cron: "0 0 * 3 4 ? 2027", Timezone: "America/Santiago"}, "2027-04-03T22", "2027-04-03T23:00-03:00 2027-04-03T23:00-04:00 ."},
		{rule{Cron: "0 * 1 1 *", Timezone: newYork}, "2040-12-31T12", "2041-01-01T00 2041-01-01T01"},
		{rule{Cron: "0 0 * 4 7 ? 2150", Timezone: newYork}, "", "2150-07-04T00 2150-07-04T01"},
		{rule{Cron: "0 12 * * *", Timezone: "Pacific/Apia"}, "2011-12-29T12", "2011-12-31T00 2011-12-31T12"},
	} {
		if err := c.rule.Check(time.UTC); err != nil {
			t.Errorf("%+v: %v", c.rule, err)
			continue
		}
		zone := must(schedule.Zone(c.rule.Timezone))
		var got, want []string
		words := strings.Fields(c.want)
		for _, word := range words {
			if word != "." {
				want = append(want, must(schedule.ParseTime(word, zone)).Format(time.RFC3339))
			}
		}
		after := must(schedule.ParseTime(cmp.Or(c.after, "2026-12-31T23:59:59"), zone))
		for _, firing := range take(must(c.rule.Compile(time.UTC, office)), after.UTC(), len(words)) {
			got = append(got, firing.Format(time.RFC3339))
		}
		if strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%+v\n got %v\nwant %v", c.rule, got, want)
		}
	}
}

func TestRefusedRules(t *testing.T) {
	for _, c := range []struct {
		rule      rule
		key, want string
	}{
		{rule{}, "cron", "does not say when"},
		{rule{Cron: " "}, "cron", "it has 0 fields"},
		{rule{Cron: "0 2 * *"}, "cron", `cron: in "0 2 * *": it has 4 fields`},
		{rule{Cron: "@reboot"}, "cron", "choose from @hourly"},
		{rule{Cron: "@every 1h"}, "cron", "use the key every"},
		{rule{Cron: "CRON_TZ=UTC 0 2 * * *"}, "cron", "use the key timezone"},
		{rule{Cron: "60 * * * *"}, "cron", `minute cannot be "60"; use 0 to 59`},
		{rule{Cron: "1,,2 * * * *"}, "cron", `minute cannot be ""`},
		{rule{Cron: "0 24 * * *"}, "cron", `hour cannot be "24"`},
		{rule{Cron: "0 0 0 * *"}, "cron", `day cannot be "0"`},
		{rule{Cron: "0 0 * JUNE *"}, "cron", `month cannot be "JUNE"; use 1 to 12, or JAN (1) to DEC`},
		{rule{Cron: "0 0 * * 8"}, "cron", `weekday cannot be "8"`},
		{rule{Cron: "*/0 * * * *"}, "cron", `minute "*/0" needs a step from 1 to 60`},
		{rule{Cron: "*/90 * * * *"}, "cron", "use the key every"},
		{rule{Cron: "0 22-2 * * *"}, "cron", "22-23,0-2"},
		{rule{Cron: "0 0 L * *"}, "cron", "Unix cron, which has no"},
		{rule{Cron: "0 0 ? * 1"}, "cron", "Unix cron, which has no"},
		{rule{Cron: "0 0 30 2 *"}, "cron", "never fires"},
		{rule{Cron: "0 0 0 29 2 ? 2027"}, "cron", "never fires"},
		{rule{Cron: "0 0 0 * * 1"}, "cron", "ambiguous"},
		{rule{Cron: "0 0 0 * * 1-5 *"}, "cron", "ambiguous"},
		{rule{Cron: "0 0 0 * * */2"}, "cron", "ambiguous"},
		{rule{Cron: "0 0 0 * * 5L"}, "cron", "ambiguous"},
		{rule{Cron: "0 0 0 * * 5#2"}, "cron", "ambiguous"},
		{rule{Cron: "0 0 0 ? * 0"}, "cron", `Quartz weekday cannot be "0"; use 1 to 7, or SUN (1) to SAT`},
		{rule{Cron: "0 0 0 1 * MON"}, "cron", "write ? for one of them"},
		{rule{Cron: "0 12 * * ? *"}, "cron", "put 0 first"},
		{rule{Cron: "0 0 0 1,L * ?"}, "cron", "in a list"},
		{rule{Cron: "0 0 0 ? * 2#1,3#1"}, "cron", "in a list"},
		{rule{Cron: "0 0 0 L-31 * ?"}, "cron", `days before L cannot be "31"`},
		{rule{Cron: "0 0 0 W * ?"}, "cron", `day cannot be ""`},
		{rule{Cron: "0 0 0 ? * 2#6"}, "cron", `count after # cannot be "6"`},
		{rule{Cron: "0 0 0 * * ? 2200"}, "cron", "1970 to 2199"},
		{rule{Cron: "0 0 0 * * ? 2030-2027"}, "cron", "runs backwards"},
		{rule{Cron: "@daily", Every: "1h"}, "every", "not both"},
		{rule{Every: "5"}, "every", "not an interval"},
		{rule{Every: "0d"}, "every", "not an interval"},
		{rule{Every: "-1h"}, "every", "not an interval"},
		{rule{Every: "1500ms"}, "every", "whole seconds"},
		{rule{Every: "1h", Timezone: "Local"}, "timezone", "IANA"},
		{rule{Every: "1h", Start: "1/2/2027"}, "start", "year first"},
		{rule{Every: "1h", Start: "2300-01-01"}, "start", "out of range"},
		{rule{Every: "1h", End: "soon"}, "end", "year first"},
		{rule{Every: "1h", Start: "2027-01-02", End: "2027-01-01"}, "end", "before the start"},
		{rule{Cron: "@monthly", Start: "2027-01-02", End: "2027-01-31"}, "end", "never fires"},
		{rule{Cron: "0 0 0 * * ? 2026", Start: "2027-01-01"}, "start", "never fires"},
		{rule{Cron: "@weekly", OnlyWorkdays: true}, "only_workdays", "never fires"},
		{rule{Every: "7d", Start: "2027-01-02", OnlyWorkdays: true}, "only_workdays", "never fires"},
		{rule{Cron: "@monthly", WorkdayOfMonth: 3}, "workday_of_month", "never fires"},
		{rule{Cron: "@daily", WorkdayOfMonth: -24}, "workday_of_month", "never fires"},
		{rule{Cron: "@daily", WorkdayOfMonth: 32}, "workday_of_month", "no month has"},
		{rule{Cron: "@daily", Calendar: "office"}, "calendar", "nothing uses it"},
	} {
		_, err := c.rule.Compile(time.UTC, office)
		wantKeyError(t, err, c.key, c.want)
		wantKeyError(t, c.rule.Check(time.UTC), c.key, c.want)
	}
}

func TestCheckLeavesTheCalendarToCompile(t *testing.T) {
	r := rule{Cron: "0 0 * * SAT", OnlyWorkdays: true, Calendar: "office"}
	if err := r.Check(time.UTC); err != nil {
		t.Error(err)
	}
	_, err := r.Compile(time.UTC, nil)
	wantKeyError(t, err, "calendar", `there is no calendar "office"`)
	_, err = r.Compile(time.UTC, office)
	wantKeyError(t, err, "only_workdays", "never fires")
}

func wantKeyError(t *testing.T, err error, key, want string) {
	t.Helper()
	if found, ok := errors.AsType[*schedule.KeyError](err); !ok || found.Key != key || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %s: ...%s...", err, key, want)
	}
}
