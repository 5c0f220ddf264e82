package schedule_test

import (
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

func TestBusinessDate(t *testing.T) {
	for _, c := range []struct {
		zone     string
		period   schedule.Period
		offset   int
		at, want string
	}{
		{"", "", 0, "2027-01-02 23:59:59", "2027-01-02T00:00:00Z"},
		{"Asia/Shanghai", schedule.Day, -1, "2026-12-31T18:00Z", "2026-12-31T00:00:00+08:00"},
		{"UTC", schedule.Week, 0, "2027/1/3", "2026-12-28T00:00:00Z"},
		{"UTC", schedule.Month, -1, "20270331", "2027-02-01T00:00:00Z"},
		{"Asia/Kolkata", schedule.Hour, -1, "2027-01-02T10:15", "2027-01-02T09:00:00+05:30"},
		{"America/New_York", schedule.Hour, -1, "2026-11-01T01:30-05:00", "2026-11-01T01:00:00-04:00"}, // a repeated hour
		{"America/Sao_Paulo", schedule.Day, -1, "2018-11-05", "2018-11-04T01:00:00-02:00"},             // a skipped midnight
	} {
		zone, err := schedule.Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := schedule.ParseTime(c.at, zone)
		rule := schedule.DateRule{Period: c.period, Offset: c.offset}
		date := rule.Date(at)
		if err != nil || date.Format(time.RFC3339) != c.want {
			t.Errorf("%v: got %v, %v", c, date, err)
		}
		if first := rule.Time(date); !rule.Date(first).Equal(date) || !rule.Date(first.Add(-time.Second)).Before(date) {
			t.Errorf("%v: %v is not the earliest time for the date", c, first)
		}
	}
}

func TestBadZonesAndTimes(t *testing.T) {
	for _, name := range []string{"Local", "Asia/Peking", "+08:00"} {
		if _, err := schedule.Zone(name); err == nil {
			t.Errorf("%q is taken for a zone", name)
		}
	}
	for _, text := range []string{"", "01/02/2027", "2027-02-30", "2027-01-02T25:00"} {
		if _, err := schedule.ParseTime(text, time.UTC); err == nil {
			t.Errorf("%q is taken for a time", text)
		}
	}
}
