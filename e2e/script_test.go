package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/scripts. Beside testscript's own commands they have:
//
//	sealane STATUS ARGS...  runs sealane, and wants that exit status
//	reports TEXT            wants stdout to be a run's JSON, as report.String gives it
func TestScripts(t *testing.T) {
	t.Parallel()
	watchSources()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SEALANE_DATA", filepath.Join(env.WorkDir, ".data"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"sealane": scriptSealane, "reports": scriptReports},
	})
}

func scriptSealane(ts *testscript.TestScript, negated bool, args []string) {
	status, err := 0, ts.Exec(binary, args[1:]...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if (strconv.Itoa(status) == args[0]) == negated {
		ts.Fatalf("the exit status is %d", status)
	}
}

func scriptReports(ts *testscript.TestScript, negated bool, args []string) {
	var got report
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	if (got.String() == strings.Join(args, " ")) == negated {
		ts.Fatalf("the run is %s", got)
	}
}
