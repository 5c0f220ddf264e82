package schedule_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

func TestWorkdays(t *testing.T) {
	for _, c := range []struct {
		calendar, from string
		add            int
		want           string
	}{
		{`{}`, "2027-01-01", 1, "2027-01-04"},
		{`{}`, "2027-01-02", 0, "2027-01-02"},
		{`{}`, "2027-01-03", -1, "2027-01-01"},
		{`{}`, "2027-01-01", -10000, "1988-09-02"},
		{`{"weekend": []}`, "2027-01-01", 1, "2027-01-02"},
		{`{"weekend": ["fri", "sat"]}`, "2026-12-31", 1, "2027-01-03"},
		{`{"holidays": ["2026-12-24 .. 2027-01-05"]}`, "2026-12-23", 1, "2027-01-06"},
		{`{"holidays": ["2026-12-24..2027-01-05"], "workdays": ["2027-01-02..2027-01-03"]}`, "2027-01-06", -2, "2027-01-02"},
	} {
		// Stored and read again, so that no weekend does not turn into the default.
		var written, stored schedule.Calendar
		if err := json.Unmarshal([]byte(c.calendar), &written); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(must(json.Marshal(written)), &stored); err != nil {
			t.Fatal(err)
		}
		got, err := must(stored.Compile()).Add(must(schedule.ParseTime(c.from, time.UTC)), c.add)
		if err != nil || got.Format(time.DateOnly) != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestRefusedCalendars(t *testing.T) {
	for _, c := range []struct {
		calendar  schedule.Calendar
		key, want string
	}{
		{schedule.Calendar{Weekend: []string{"6"}}, "weekend", "not a day of the week"},
		{schedule.Calendar{Weekend: []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}}, "weekend", "no working day"},
		{schedule.Calendar{Holidays: []string{"2027-02-29"}}, "holidays", "not a date or range"},
		{schedule.Calendar{Holidays: []string{"2027-01-02..2027-01-01"}}, "holidays", "ends before it starts"},
		{schedule.Calendar{Holidays: []string{"2027-01-01..2207-01-03"}}, "holidays", "longer than 366 days"},
		{schedule.Calendar{Workdays: []string{"2027-01-01.."}}, "workdays", "not a date or range"},
	} {
		_, err := c.calendar.Compile()
		wantKeyError(t, err, c.key, c.want)
	}
}
