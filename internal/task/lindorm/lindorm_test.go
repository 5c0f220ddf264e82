package lindorm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/source/lts"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/lindorm"
	"github.com/sealane-dev/sealane/internal/task/tasktest"
	"github.com/sealane-dev/sealane/internal/testserver"
)

const load = "source: it\nlindorm: ld-1\ninterval: 1ms\nreader: {table: t}\nwriter: {lindormTable: w}\n"

func rig(url string) tasktest.Rig { return tasktest.Rig{Type: lindorm.Type, Kind: lts.Kind, URL: url} }

func TestEveryFieldArrivesWhole(t *testing.T) {
	service := testserver.NewLTS(t)
	service.SetState("SUCCESS")
	rig(service.URL).Start(t, `source: it
hdfs: lake
lindorm: ld-1
reader: {"partition": ["pt=1+1%,名"], "numPartitions": 20}
writer: {compression: zstd}
file_type: Parquet
executors: 5
driver_spec: large
executor_spec: xlarge
spark_params: a=1&dst=other`).Ends(task.Succeeded, `^{"id":"proc-91-1"}$`)
	want := url.Values{
		"src": {"lake"}, "dst": {"ld-1"}, "readerConfig": {`{"numPartitions":20,"partition":["pt=1+1%,名"]}`}, "writerConfig": {`{"compression":"zstd"}`},
		"fileType": {"Parquet"}, "instances": {"5"}, "instance": {"5"}, "driverSpec": {"large"}, "executorSpec": {"xlarge"},
		"sparkAdditionalParams": {"a=1&dst=other"},
	}
	if got := service.Loads(); !reflect.DeepEqual(got, []url.Values{want}) {
		t.Errorf("LTS got %v\nwant %v", got, want)
	}
}

func TestHowALoadEnds(t *testing.T) {
	service := testserver.NewLTS(t)
	rig := rig(service.URL)
	rig.Start(t, load+"odps: missing").Ends(task.Failed, "LTS refused the load: no data source is named missing")
	for _, state := range []string{"FAILED", "KILLED"} {
		service.SetState("SOMETHING_NEW")
		attempt := rig.Start(t, load+"odps: o")
		attempt.Await("SOMETHING_NEW")
		service.SetState(state)
		attempt.Ends(task.Failed, `job proc-91-\d failed: `+state)
	}
	service.SetState("RUNNING")
	attempt := rig.Start(t, load+"odps: o")
	attempt.Await("RUNNING")
	attempt.Stop().Ends(task.Failed, "may still be running: job proc-91-3")
}

func TestRepliesOfOtherShapes(t *testing.T) {
	for _, c := range []struct {
		created, info string
		outcome       task.Outcome
		reason        string
	}{
		{`{"success":true,"message":"j"}`, `{"data":{"state":"SUCCESS","step":{"state":"FAILED"}}}`, task.Succeeded, "j"},
		{`{"success":"true","message":"j"}`, `{"state":"FAILED","steps":[{"state":"SUCCESS"}]}`, task.Failed, "FAILED"},
		{`{"success":"true","message":"j"}`, `{"read":{"state":"SUCCESS"},"write":{"state":"RUNNING"}}`, task.Failed, "no state"},
		{`{"success":"true"}`, ``, task.Lost, "names no job"},
		{`<html>`, ``, task.Lost, "names no job"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"POST": c.created, "GET": c.info}[r.Method])
		}))
		rig("lts://"+server.Listener.Addr().String()).Start(t, load+"odps: o\npatience: 20ms").Ends(c.outcome, c.reason)
		server.Close()
	}
}

func TestMistakesAreFoundBeforeARun(t *testing.T) {
	for config, want := range map[string]string{
		load:                                   "one of from, odps and hdfs",
		load + "hdfs: h":                       "needs file_type",
		load + "odps: o\nexecutors: 0":         "at least 1",
		load + "odps: o\ncancel: '{job}/stop'": "cancel: url holds {job}",
		strings.Replace(load, "{table: t}", "'{}'", 1) + "odps: o": "are maps",
	} {
		if err := rig("").Problems(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", config, err, want)
		}
	}
}
