package workflow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/workflow"
)

func TestBindParams(t *testing.T) {
	w := &workflow.Workflow{Name: "w", Params: []workflow.Param{
		{Name: "day", Type: workflow.Date, Required: true},
		{Name: "rows", Type: workflow.Int, Default: new("1")},
		{Name: "share", Type: workflow.Number, Default: new("1.10")},
		{Name: "tables", Type: workflow.List},
		{Name: "zone", Choices: []string{"eu", "us"}},
	}}
	got, err := w.Bind(map[string]string{"day": "2027/1/2", "tables": "a, b"}, map[string]string{"day": "x", "rows": "2", "other": "x"})
	if want := `map[day:2027-01-02 rows:2 share:1.10 tables:["a","b"]]`; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	_, err = w.Bind(map[string]string{"row": "1", "rows": "1.5", "share": "NaN", "zone": "asia"}, nil)
	for _, want := range []string{`did you mean "rows"?`, `"day" is required`, "not a whole number", "not a number", "not one of eu, us"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v\nlacks %q", err, want)
		}
	}
}

func TestDurationText(t *testing.T) {
	for text, want := range map[string]string{"90s": "1m30s", "1H 30m": "1h30m", "2d": "48h", "1d10m": "24h10m", "0": "0s", "5": "", "-1s": "", "": "", "60000d": ""} {
		var d workflow.Duration
		if err := d.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%q: got %v, %v", text, d, err)
		}
	}
}

func TestExponentialWait(t *testing.T) {
	retry := workflow.Retry{Delay: workflow.Duration(time.Second), Backoff: workflow.Exponential, MaxDelay: workflow.Duration(time.Minute)}
	for failure, want := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 5000: time.Minute} {
		if got := retry.Wait(failure); got != want {
			t.Errorf("after failure %d: got %v, want %v", failure, got, want)
		}
	}
}

func TestShardsCoverEachItemOnce(t *testing.T) {
	for _, shards := range []workflow.Shards{{}, {Count: 4}, {Size: 3}} {
		for items := range 20 {
			next := 0
			for shard := 1; shard <= shards.Len(items); shard++ {
				from, to := shards.Bounds(items, shard)
				if from != next || to <= from {
					t.Errorf("%+v of %d: shard %d is [%d, %d)", shards, items, shard, from, to)
				}
				next = to
			}
			if next != items {
				t.Errorf("%+v of %d: ends at %d", shards, items, next)
			}
		}
	}
}
