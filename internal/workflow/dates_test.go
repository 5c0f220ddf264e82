package workflow_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/schedule"
	"github.com/sealane-dev/sealane/internal/workflow"
)

func compileWithDates(task workflow.Task) (*workflow.Graph, workflow.Problems) {
	task.Name, task.Action = "a", workflow.Action{Type: "shell"}
	return workflow.Compile(&workflow.Workflow{
		Name: "w", Timezone: "America/New_York", Params: []workflow.Param{{Name: "n"}, {Name: "text"}}, Tasks: []*workflow.Task{&task},
	})
}

// renderDate evaluates an expression on Wednesday 2027-03-31. That year New
// York skips 02:00 on March 14, and repeats 01:00 on November 7.
func renderDate(t *testing.T, expression string) (value string, compiled bool, err error) {
	text := "${{ " + expression + " }}"
	g, problems := compileWithDates(workflow.Task{Settings: workflow.Settings{Env: map[string]string{"V": text}}})
	if g == nil {
		return "", false, problems
	}
	office, err := schedule.Calendar{Holidays: []string{"2027-03-01", "2027-04-01..2027-04-02"}, Workdays: []string{"2027-04-04"}}.Compile()
	if err != nil {
		t.Fatal(err)
	}
	value, err = g.Nodes[0].Render(text, &workflow.Scope{
		Zone: g.Zone, Calendars: schedule.Calendars{"office": office},
		Params: map[string]any{"n": 2, "text": "YYYY"},
		Run:    workflow.RunScope{Date: "2027-03-31", Time: "2027-03-31T02:30:15-04:00"},
	})
	return value, true, err
}

func TestDateHelpers(t *testing.T) {
	for expression, want := range map[string]string{
		`run.date | addDays(-1) | monthStart() | format("yyyyMMdd")`: "20270301",
		`format(addDays(run.date, params.n), "d/M/yy")`:              "2/4/27",
		`map(1..2, addDays(run.date, -#)) | join(",")`:               "2027-03-30,2027-03-29",
		`run.date == monthEnd(run.date) && isWorkday(run.date)`:      "true",

		`"20270101" | addWeeks(-1)`:   "2026-12-25",
		`run.date | addMonths(-1)`:    "2027-02-28",
		`run.date | addMonths(11)`:    "2028-02-29",
		`"2028-02-29" | addYears(1)`:  "2029-02-28",
		`run.date | weekStart()`:      "2027-03-29",
		`run.date | weekEnd()`:        "2027-04-04",
		`run.date | quarterStart()`:   "2027-01-01",
		`"2027-11-05" | quarterEnd()`: "2027-12-31",
		`run.date | yearStart()`:      "2027-01-01",
		`run.date | yearEnd()`:        "2027-12-31",

		`run.time | monthStart()`:                  "2027-03-01T00:00:00-05:00",
		`run.time | dayEnd()`:                      "2027-03-31T23:59:59-04:00",
		`run.time | addMonths(-1)`:                 "2027-02-28T02:30:15-05:00",
		`run.time | addDays(-17)`:                  "2027-03-14T03:00:00-04:00",
		`"2027-11-06T01:30" | addDays(1)`:          "2027-11-07T01:30:00-04:00",
		`"2027-11-07T01:30" | addHours(1)`:         "2027-11-07T01:30:00-05:00",
		`"2027-11-07T01:30:00-05:00" | addDays(0)`: "2027-11-07T01:30:00-05:00",
		`"2027-01-01T03:00:00Z" | toDate()`:        "2026-12-31",
		`"2027-03-14" | toTime() | addHours(2)`:    "2027-03-14T03:00:00-04:00",
		`run.time | nextWorkday("office")`:         "2027-04-04T02:30:15-04:00",
		`run.date | nextWorkday()`:                 "2027-04-01",
		`"2027-03-02" | previousWorkday("office")`: "2027-02-26",
		`run.date | addWorkdays(2, "office")`:      "2027-04-05",
		`run.date | nthWorkday(3)`:                 "2027-03-03",
		`run.date | nthWorkday(3, "office")`:       "2027-03-04",
		`"2027-01-05" | nthWorkday(-1)`:            "2027-01-29",
		`"2027-04-01T23:00" | isWorkday("office")`: "false",

		`run.time | format("yyyy-MM-dd'T'HH:mm:ss.SSSXXX")`: "2027-03-31T02:30:15.000-04:00",
		`run.time | format("H 'o''clock' Z")`:               "2 o'clock -0400",
		`run.time | format("mm")`:                           "30",
		`run.date | format("'dt='yyyyMM01 00:00")`:          "dt=20270301 00:00",
		`run.date | format("yyyy年MM月 'Q'Q DDD")`:            "2027年03月 Q1 090",
		`run.date | format("EEE EEEE MMM MMMM")`:            "Wed Wednesday Mar March",
		`"2027-01-01" | format("YYYY-'W'ww")`:               "2026-W53",
	} {
		if got, _, err := renderDate(t, expression); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestDateHelperErrors(t *testing.T) {
	for wantCompiled, cases := range map[bool]map[string]string{
		false: {
			`addDays(run.date)`:                         "not enough arguments to call addDays",
			`monthStart(run.date, 1)`:                   "too many arguments to call monthStart",
			`addDays(run.date, "1")`:                    "cannot use string as argument (type int) to call addDays",
			`run.date | addDays(1.5) | monthStart()`:    "cannot use float64",
			`run.date | isWorkday() | addDays(1)`:       "cannot use bool",
			`nextWorkday(run.id)`:                       "cannot use int",
			`addDays(run.date, 1) - 1`:                  "mismatched types string and int",
			`isWorkday(run.date, params.text)`:          "written out in quotes",
			`isWorkday(run.date, "a", "b")`:             "one calendar's name",
			`format(run.date, "YYYY-MM-dd")`:            "YYYY is the year of the ISO week",
			`format(run.date, "yyyy-ww")`:               "write YYYY with ww",
			`format(run.date, "yyyy-mm-dd")`:            "write MM for the month",
			`format(run.date, "yyyyMMDD")`:              "write dd",
			`format(run.time, "HH:MM")`:                 "write mm for the minute",
			`format(run.time, "hh:mm")`:                 "write HH",
			`format(run.time, "HH:mm:SS")`:              "write ss",
			`format(run.date, "%Y%m%d")`:                "strftime",
			`format(run.date, "2006-01-02")`:            "no fields",
			`format(run.time, "yyyy-MM-ddTHH")`:         "put text in single quotes",
			`format(run.date, "yyyy 'at")`:              "not closed",
			`format(addDays(run.dte, 1), "dd")`:         "dte",
			`now()`:                                     "now() could differ from host to host",
			`date("2027-01-31", "2006-01-02", "Local")`: "date() could differ",
			`"Local" | timezone()`:                      "timezone() could differ",
			`Zone`:                                      "unknown name Zone",
			`Calendars`:                                 "unknown name Calendars",
		},
		true: {
			`addDays("soon", 1)`:             `addDays: "soon" is not a date or time`,
			`addDays(params.n, 1)`:           "2 is not a date or time",
			`addDays(run.date, params.text)`: `"YYYY" is not a whole number`,
			`addDays(run.date, 9999999999)`:  "not a whole number within",
			`addYears(run.date, 9000)`:       "year 11027",
			`addWorkdays(run.date, 10001)`:   "the limit is 10000",
			`nthWorkday(run.date, 24)`:       "March 2027 has no working day 24",
			`nthWorkday(run.date, 0)`:        "no working day 0",
			`isWorkday(run.date, "bank")`:    `there is no calendar "bank"`,
			`addHours(run.date, 1)`:          "use run.period",
			`format(run.date, "yyyyMMddHH")`: "use run.period",
			`format(run.date, params.text)`:  "write yyyy",
		},
	} {
		for expression, want := range cases {
			if _, compiled, err := renderDate(t, expression); compiled != wantCompiled || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: compiled %v, with %v; want %v, with %q", expression, compiled, err, wantCompiled, want)
			}
		}
	}
}

func TestGraphListsItsCalendars(t *testing.T) {
	g, problems := compileWithDates(workflow.Task{
		If:       `isWorkday(run.date, "exchange") || isWorkday(run.date)`,
		Shards:   &workflow.Shards{Over: `[nextWorkday(run.date, "office")]`},
		Settings: workflow.Settings{Env: map[string]string{"V": `${{ run.date | nthWorkday(1, "bank") | nextWorkday("office") }}`}},
	})
	if g == nil {
		t.Fatal(problems)
	}
	if got, want := g.Calendars(), []string{"bank", "exchange", "office"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
