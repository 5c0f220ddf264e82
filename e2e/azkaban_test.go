package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/testserver"
)

func TestAzkabanZipCopiesATable(t *testing.T) {
	b := newBox(t)
	port := testserver.MariaDB(t)
	query := func(sql string) string {
		out, err := exec.Command("mysql", "--no-defaults", "-h127.0.0.1", fmt.Sprint("-P", port), "-uroot", "-N", "-e", sql).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	query(`create or replace database azkaban_test;
		create table azkaban_test.names (id bigint, name text);
		insert into azkaban_test.names values (1, 'Li'), (2, 'Yang');
		grant all on azkaban_test.* to etl@'127.0.0.1' identified by 'secret'`)

	for _, folder := range []string{"", "project/"} {
		query(`drop table if exists azkaban_test.duplicated_names`)
		b.zip("flow.zip", map[string]string{
			folder + "start.job": "#start\ntype=command\ncommand=echo 'job start'",
			folder + "exec_query.job": fmt.Sprintf("type=command\ndependencies=start\ncommand=mysql -h127.0.0.1 -uetl -psecret -P%d"+
				` -e "create table azkaban_test.duplicated_names as select * from azkaban_test.names"`, port),
			folder + "end.job": "#end\ntype=command\ndependencies=exec_query\ncommand=echo 'job end'",
		})
		b.run(0, "run", "flow.zip", "--json").shows(`^start +\| job start$`, `^end +\| job end$`).
			reports("succeeded: end=succeeded/1 exec_query=succeeded/1 start=succeeded/1")
		if rows := query(`select * from azkaban_test.duplicated_names order by id`); rows != "1\tLi\n2\tYang\n" {
			t.Errorf("the copy holds %q", rows)
		}
		b.run(1, "run", "flow.zip", "--json").shows(`^  \| ERROR 1050 .*Table 'duplicated_names' already exists`).
			reports("failed: end=blocked/0 exec_query=failed/1 start=succeeded/1")
	}
}

func TestAzkabanFolder(t *testing.T) {
	b := newBox(t)
	b.write("flow/shared.properties", "table=sales\ntarget=${table}_copy\n")
	b.write("flow/copy.job", "type=command\ncommand=printf [%s] ${target} \"two words\" a;b\n")
	b.write("flow/flaky.job", "type=command\ncommand=sh flaky.sh\nretries=1\n")
	b.write("flow/flaky.sh", "mkdir tried && exit 1; exit 0\n")
	b.write("flow/end.job", "type=noop\ndependencies=copy, flaky\n")
	b.run(0, "run", "flow", "--json").shows(`\| \[sales_copy\]\[two words\]\[a;b\]$`).
		reports("succeeded: copy=succeeded/1 end=succeeded/0 flaky=succeeded/2")
}

func TestBadZipRunsNothing(t *testing.T) {
	b := newBox(t)
	job := "type=command\ncommand=sh -c \"echo yes > " + b.path("ran") + `"`
	b.zip("escape.zip", map[string]string{"a.job": job, "../outside": "text"})
	b.run(2, "run", "escape.zip").shows(`^escape.zip.*\.\./outside`)
	b.zip("unknown.zip", map[string]string{"start.job": job, "end.job": "type=noop\ndependencies=starrt"})
	b.run(2, "run", "unknown.zip").shows(`^unknown.zip/end.job:2:.*"starrt".*"start"`)
	b.write("cut.zip", b.read("unknown.zip")[:40])
	b.run(2, "run", "cut.zip").shows(`^cut.zip.*not a whole zip`)
	b.wantFile("ran", "")
}

func TestZipThatUnpacksWithoutBound(t *testing.T) {
	slow(t)
	b := newBox(t)
	b.zip("huge.zip", map[string]string{"a.job": "type=noop", "zeros": strings.Repeat("0", 256<<20)})
	b.run(2, "run", "huge.zip").shows(`^huge.zip.*unpack`)
}
