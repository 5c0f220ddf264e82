package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func dataxJob(reader, writer string) string {
	return fmt.Sprintf(`{"job": {"setting": {"speed": {"channel": 2}}, // as DataX allows
		"content": [{"reader": {%s}, "writer": {%s}},]}}`, reader, writer)
}

func (s *tableStore) jdbc(role, keys, connection string) string {
	u, err := url.Parse(s.url)
	s.must(err)
	kind := strings.Replace(u.Scheme, "postgres", "postgresql", 1)
	return fmt.Sprintf(`"name": "%s%s", "parameter": {"username": %q, "password": "", %s, "connection": [{"jdbcUrl": "jdbc:%[1]s://%[5]s%s?useUnicode=true", %s}]}`,
		kind, role, u.User.Username(), keys, u.Host, u.Path, connection)
}

const hostile = `it's "a" \'; drop table a; $(touch owned) ${n}`

func TestDataXJobs(t *testing.T) {
	b := newBox(t)
	my := b.tableStore("mysql").exec("CREATE TABLE a (id INT, name TEXT, at DATETIME(6)); CREATE TABLE c (n INT, name TEXT, at DATETIME); INSERT INTO c VALUES (0, 'old', NULL)")
	pg := b.tableStore("postgres").exec("CREATE TABLE b (n int, who text, at timestamp)")
	_, err := my.db.Exec("INSERT INTO a VALUES (1, ?, '2027-01-31 01:02:03.000004'), (7, ?, NULL), (8, 'other', NULL)", hostile, hostile)
	b.must(err)
	b.write("copy.json", dataxJob(my.jdbc("reader", `"column": ["id", "name", "at"], "splitPk": "id", "where": "name = '${name}' and id > ${n}"`, `"table": ["a"]`),
		pg.jdbc("writer", `"column": ["*"], "preSql": ["delete from @table where who = '${name}'"]`, `"table": ["b"]`)))
	for range 2 {
		b.run(0, "run", "copy.json", "--param", "name="+hostile, "--param", "n=0", "--json").reports("succeeded: copy=succeeded/1")
	}
	pg.want("SELECT n, who, at::text FROM b ORDER BY n", fmt.Sprintf("1|%s|2027-01-31 01:02:03.000004 7|%[1]s|NULL", hostile))
	b.run(1, "run", "copy.json", "--param", "name=x", "--param", "n=0 or 1=1").shows("the value of n would be read as code")
	b.run(2, "run", "copy.json").shows(`parameter "name" is required`)

	b.write("out/b__old", "stale")
	b.write("export.json", dataxJob(pg.jdbc("reader", `"fetchSize": 10`, `"querySql": ["select n, 'a,b', at from b order by n"]`),
		`"name": "txtfilewriter", "parameter": {"path": "out", "fileName": "b", "writeMode": "truncate", "fileFormat": "csv", "nullFormat": "\\N", "dateFormat": "dd.MM.yyyy"}`))
	b.run(0, "run", "export.json")
	b.wantFile("out/b__0", "1,\"a,b\",31.01.2027\n7,\"a,b\",\\N\n")
	b.write("import.json", dataxJob(`"name": "txtfilereader", "parameter": {"path": ["out"], "column": [
			{"index": 0, "type": "long"}, {"value": "${name}", "type": "string"}, {"index": 2, "type": "date", "format": "dd.MM.yyyy"}]}`,
		my.jdbc("writer", `"column": ["n", "name", "at"], "preSql": ["truncate table c"]`, `"table": ["c"]`)))
	b.run(0, "run", "import.json", "--param", "name="+hostile)
	my.want("SELECT * FROM c ORDER BY n", fmt.Sprintf("1|%s|2027-01-31 00:00:00 7|%[1]s|NULL", hostile))
}

func TestDataXHandsOverWhatItLacks(t *testing.T) {
	b := newBox(t)
	b.write("job.json", dataxJob(`"name": "streamreader", "parameter": {"sliceRecordCount": ${n}, "column": [{"value": "${name}"}]}`,
		`"name": "otherwriter", "parameter": {"password": "pa$word"}`))
	b.write("w.yaml", fmt.Sprintf("tasks: {copy: {retry: 2, datax: {file: job.json, params: {n: 1, name: %q}}}}", hostile))
	b.run(0, "check", "w.yaml").shows("job.json:2: warning: .*the plug-in otherwriter is not built in")
	b.run(1, "run", "w.yaml").shows("set DATAX_HOME")

	b.write("datax/bin/datax.py", `import json, sys
content = json.load(open(sys.argv[1]))["job"]["content"][0]
open("got", "w").write(content["reader"]["parameter"]["column"][0]["value"] + content["writer"]["parameter"]["password"] + str(len(sys.argv)))
sys.exit(1)`)
	b.env = append(b.env, "DATAX_HOME="+filepath.Join(b.dir, "datax"))
	b.run(1, "run", "w.yaml", "--json").shows("rows may have been appended").reports("failed: copy=failed/1")
	b.wantFile("got", hostile+"pa$word2")

	b.write("job.json", strings.Replace(b.read("job.json"), `otherwriter", "parameter": {"password": "pa$word"}`, `streamwriter"`, 1))
	b.run(0, "run", "job.json", "--param", "n=2", "--param", "name=hello").shows(`\| hello$`, "published 4 rows")
}
