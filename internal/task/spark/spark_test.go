package spark_test

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	sparksource "github.com/sealane-dev/sealane/internal/source/spark"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/spark"
	"github.com/sealane-dev/sealane/internal/task/tasktest"
)

// A stage has scripts in place of Spark's and Hadoop's programs. They run in
// its folder, and list their calls in the file calls.
type stage struct {
	tasktest.Rig
	t *testing.T
}

func newStage(t *testing.T, url string) *stage {
	t.Parallel()
	s := &stage{tasktest.Rig{Type: spark.Type, Kind: sparksource.Kind, URL: url}, t}
	s.Dir = t.TempDir()
	s.Env = []string{"PATH=" + s.Dir + ":/usr/bin:/bin", "SPARK_CONF_DIR=" + s.Dir}
	return s
}

func (s *stage) write(name, text string) {
	// Whole or not at all, as a script may be reading it.
	draft := filepath.Join(s.Dir, "draft")
	if err := os.WriteFile(draft, []byte(text), 0o700); err != nil {
		s.t.Fatal(err)
	}
	if err := os.Rename(draft, filepath.Join(s.Dir, name)); err != nil {
		s.t.Fatal(err)
	}
}

// program links to a script that is checked in, since a file that was just
// written cannot be executed while another test's fork holds it open.
func (s *stage) program(name, script string) {
	s.write(name+".sh", script)
	standIn, err := filepath.Abs("testdata/program")
	if err == nil {
		err = os.Symlink(standIn, filepath.Join(s.Dir, name))
	}
	if err != nil && !os.IsExist(err) {
		s.t.Fatal(err)
	}
}

func (s *stage) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Dir, name)) // it may never have been written
	return strings.ReplaceAll(string(text), s.Dir, ".")
}

func (s *stage) wantCalls(part string, count int) {
	s.t.Helper()
	if calls := s.read("calls"); strings.Count(calls, part) != count {
		s.t.Errorf("want %d of %q in\n%s", count, part, calls)
	}
}

func TestCommandLine(t *testing.T) {
	s := newStage(t, "spark:local[2]?conf=spark.a=1+spark.b=-x+-y=2&secret_conf="+url.QueryEscape("spark.key=hunter2\nspark.c=3"))
	s.write("spark-defaults.conf", "spark.site yes")
	s.program("spark-submit", `printf 'App ID app-2027'; sleep 0.01; echo 0131020000-0012; echo rows=3 > "$SEALANE_OUTPUT"
while [ "$1" != --properties-file ]; do shift; done; cp "$2" properties`)
	s.Start(t, `{source: it, jar: -x.jar, class: Main, args: [--kill, a b], conf: {spark.a: 2}, jars: [l.jar, "hdfs:///m.jar"]}`).
		Ends(task.Succeeded, `^{"id":"app-20270131020000-0012","rows":"3"}$`)
	s.wantCalls("[--master][local[2]][--conf][spark.a=2][--conf][spark.b=-x -y=2][--properties-file]", 1)
	s.wantCalls("[--deploy-mode][client][--name][job-7][--jars][l.jar,hdfs:///m.jar][--class][Main][./-x.jar][--kill][a b]\n", 1)
	s.wantCalls("hunter2", 0)
	if got, want := s.read("properties"), "spark.site yes\n\n"+`spark.key=hunter2\u000aspark.c\u003d3`; got != want {
		t.Errorf("the properties are %q, want %q", got, want)
	}

	s.program("spark-submit", "echo Submitted application application_1_2; exit 3")
	s.Start(t, `{source: it, python: "s3a://b/x.py"}`).Ends(task.Failed, "^application_1_2: exit status 3$")
	s.wantCalls("[s3a://b/x.py]", 1)
}

const (
	jar = "{source: it, jar: x.jar, interval: 1ms}"
	// yarn has one application, once the file state exists.
	yarn = `case $2 in
  -list) echo 'Total number of applications'; [ ! -e state ] || printf 'application_1_2\tjob-7\tSPARK\n' ;;
  -status) printf 'Application Report : \n\tState : %s\n\tFinal-State : %s\n\tDiagnostics : \n' $(cat state) ;;
  -kill) [ ! -e stubborn ] && echo KILLED KILLED > state ;;
esac`
	submitToYARN = "echo RUNNING UNDEFINED > state; echo Submitted application application_1_2"
)

func onYARN(t *testing.T, submit string) *stage {
	s := newStage(t, "spark:yarn?deploy_mode=cluster&conf=spark.yarn.tags=team")
	s.program("yarn", yarn)
	s.program("spark-submit", submit)
	return s
}

func TestYARNStopsOrSaysItCouldNot(t *testing.T) {
	s := onYARN(t, submitToYARN)
	s.write("stubborn", "")
	attempt := s.Start(t, jar)
	attempt.Await("RUNNING")
	s.Handle = attempt.Stop().Ends(task.Failed, "could not be stopped.*application_1_2").Handle

	if err := os.Remove(filepath.Join(s.Dir, "stubborn")); err != nil {
		t.Fatal(err)
	}
	s.Timeout = 50 * time.Millisecond
	if !s.Start(t, jar).Ends(task.TimedOut, "").Released || s.read("state") != "KILLED KILLED\n" {
		t.Errorf("the application is %s", s.read("state"))
	}
	s.wantCalls("[spark.yarn.submit.waitAppCompletion=false][--conf][spark.yarn.tags=team,sealane-7-", 1)
}

func TestYARNFindsAnApplicationByItsTag(t *testing.T) {
	s := onYARN(t, "exit 1")
	s.Start(t, jar).Ends(task.Failed, "spark-submit: exit status 1")
	s.program("spark-submit", "echo FINISHED FAILED > state; exit 1")
	s.Start(t, jar).Ends(task.Failed, "job application_1_2 failed: FAILED")

	s.Handle = json.RawMessage(`{"name": "from-before-a-crash"}`)
	s.write("state", "FINISHED SUCCEEDED")
	s.Start(t, jar).Ends(task.Succeeded, `^{"id":"application_1_2"}$`)
	s.wantCalls("[-appTags][from-before-a-crash]", 1)
	s.program("yarn", "exit 1")
	if s.Start(t, jar).Ends(task.Failed, "a retry looks again").Released {
		t.Error("a retry would submit a second application")
	}
	s.program("yarn", "echo Total number of applications")
	s.Start(t, jar).Ends(task.Lost, "the outcome is unknown")
	s.wantCalls("[--deploy-mode][cluster]", 2)
}

func TestEachSecretSettingIsMasked(t *testing.T) {
	s := newStage(t, "spark:local?secret_conf=spark.a=hunter2+spark.b=swordfish")
	s.program("spark-submit", "echo seen hunter2 and swordfish.")
	attempt := s.Start(t, jar)
	attempt.Ends(task.Succeeded, "")
	if log := attempt.Log(); !strings.HasPrefix(log, "seen") || strings.Contains(log, "hunter2") || strings.Contains(log, "swordfish") {
		t.Errorf("the log is %q", log)
	}
}

func TestMistakes(t *testing.T) {
	for config, want := range map[string]string{
		"{source: it}":                                     "exactly one of",
		"{source: it, python: a, class: B}":                "class goes with jar",
		"{source: it, sql: a, deploy_mode: cluster}":       "only in client mode",
		"{source: it, jar: a, conf: {spark.master: yarn}}": "comes from the source",
		"{source: it, jar: a, conf: {memory: 4g}}":         "named like spark.",
	} {
		if err := (tasktest.Rig{Type: spark.Type}).Problems(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", config, err, want)
		}
	}
	for url, want := range map[string]string{
		"spark:mesos":                     "its master is one of",
		"spark:local?deploy_mode=cluster": "no cluster mode",
		"spark://host":                    "host:port",
		"spark:yarn?rest_port=1":          "standalone",
		"spark:yarn?secret_conf=hunter2":  "named like spark.",
	} {
		if _, err := (source.Kinds{sparksource.Kind}).Parse("it", url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want %q", url, err, want)
		}
	}
}

func TestMasters(t *testing.T) {
	for url, want := range map[string]string{
		"spark:local[*]":                "local[*]",
		"spark://one:7077,two:7077":     "spark://one:7077,two:7077",
		"spark:k8s://https://host:6443": "k8s://https://host:6443",
	} {
		s, err := source.Kinds{sparksource.Kind}.Parse("it", url)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := sparksource.Master(s); got != want {
			t.Errorf("%s has the master %s", url, got)
		}
	}
}
