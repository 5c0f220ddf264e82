package dialect

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// IsJobBuiltin reports whether Azkaban supplies name to a job over any other value.
func IsJobBuiltin(name string) bool { return jobBuiltins[name] != nil }

// IsFlowBuiltin reports whether Azkaban supplies name to a run, over .properties
// but under parameters and the job's own keys.
func IsFlowBuiltin(name string) bool { return flowBuiltins[name] != nil }

var jobBuiltins = map[string]func(*job) string{
	"azkaban.job.id":       func(j *job) string { return j.node.Name },
	"azkaban.job.attempt":  func(j *job) string { return strconv.Itoa(j.attempt - 1) },
	"azkaban.job.innodes":  func(j *job) string { return j.names(j.node.Parents) },
	"azkaban.job.outnodes": func(j *job) string { return j.names(j.node.Children) },
	// Only the worker knows where the run's files are, and it starts the job there.
	"working.dir": func(*job) string { return "." },
}

var flowBuiltins = map[string]func(*job) string{
	"azkaban.flow.flowid":             func(j *job) string { return j.workflow.Name },
	"azkaban.flow.execid":             func(j *job) string { return strconv.Itoa(j.scope.Run.ID) },
	"azkaban.flow.nested.path":        func(j *job) string { return j.node.Name },
	"azkaban.flow.start.timezone":     func(j *job) string { return cmp.Or(j.workflow.Timezone, "UTC") },
	"azkaban.flow.start.timestamp":    start("2006-01-02T15:04:05.000Z07:00"),
	"azkaban.flow.start.year":         start("2006"),
	"azkaban.flow.start.month":        start("01"),
	"azkaban.flow.start.day":          start("02"),
	"azkaban.flow.start.hour":         start("15"),
	"azkaban.flow.start.minute":       start("04"),
	"azkaban.flow.start.second":       start("05"),
	"azkaban.flow.start.milliseconds": start(".000"),
}

// start spells the logical time, so that a rerun handles the same data.
func start(layout string) func(*job) string {
	return func(j *job) string {
		logical, _ := time.Parse(time.RFC3339, j.scope.Run.Time) // the engine wrote it so
		// A layout cannot ask for milliseconds without their dot.
		return strings.TrimPrefix(logical.Format(layout), ".")
	}
}

func (j *job) names(nodes []int) string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = j.workflow.Tasks[node].Name
	}
	return strings.Join(names, ",")
}
