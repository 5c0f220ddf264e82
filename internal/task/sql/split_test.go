package sql

import (
	"fmt"
	"strings"
	"testing"
)

var dialects = map[string]*dialect{"mysql": mysqlDialect, "postgres": postgresDialect, "sqlite": sqliteDialect, "hive": hiveDialect}

// In these scripts, « and » enclose each statement that is expected.
var scripts = [][2]string{
	{"mysql postgres sqlite hive", "-- a; 'b\r\n«select ';', 'it''s;', \"x;\" -- ;\r\n, 2» /* ; */;\r\n;;\r\n«select '--;/*'» -- end;"},
	{"mysql postgres sqlite", "«begin»; «select case when 1 then 2 end»; «commit»"},
	{"mysql postgres sqlite hive", "«create table event (begin int, end int)»; «create view function as select begin from t»; «select 1»"},
	{"mysql hive", `«select 'a\';', "b\";", ` + "`c\\`»; «select `;`»"},
	{"mysql", "# a; '\n«select 5--1»; «/*!40101 set names utf8 */»; «select 1» /* /* */; «select 2»"},
	{"mysql", "DELIMITER $$\r\n«drop procedure if exists p»;\r\n«create procedure p() begin select '$$'; end»$$\r\ndelimiter ;\r\n«call p()»; «select 1»"},
	{"mysql", "«create definer=root@localhost procedure p(x int) outer_block:begin declare done int; " +
		"declare exit handler for sqlexception begin rollback; end; declare c cursor for select begin, end from t; " +
		"if (x > 1) then drop table if exists t; elseif x then begin end; else set x = if(x, 1, 2); end if; " +
		"case x when 1 then set x = case when x then if(x, 1, 2) else case x when 1 then 2 end end; else select repeat('a', 2); end case; " +
		"l: loop if done then leave l; end if; end loop l; while x do set x = 0; end while; " +
		"repeat set x = 1; until x end repeat; select case when x then 1 end for update; end outer_block»; «select 1»"},
	{"mysql", "«create trigger a before insert on t for each row if new.x then set new.end = 1; end if»; " +
		"«create trigger b before insert on t for each row set new.x = 1»; «create function f() returns int return case when 1 then 2 end»; " +
		"«create event if not exists e on schedule every 1 day do begin select 1; end»; «begin not atomic select 1; end»; «select 1»"},
	{"postgres", `«select 'a\', E'b\';', $$;$$, $x$ $$; $x$, a$b$, $1 /* /* ; */ ; */ + 1»; «select 1»`},
	{"postgres", "«create function f(begin int) returns int begin atomic select case when true then 1 end; select 2; end»; " +
		"«create trigger t after insert on a for each row execute function f()»; «create rule r as on insert to a do (select 1; select 2)»; «end»"},
	{"sqlite", "«create temp trigger t after insert on a for each row when new.x begin update b set x = case when 1 then 2 end; select 1; end»; «select [a;b], '\\'»; «end»"},
	{"hive", `«select /*+ repartition(1) */ r'\'»; «begin declare x int; if x then select 1; end if; end»; «select 1»`},
}

var unmark = strings.NewReplacer("«", "", "»", "")

func TestSplit(t *testing.T) {
	for _, c := range scripts {
		var want []string
		line := 1
		for i, piece := range strings.Split(c[1], "«") {
			if text, _, _ := strings.Cut(piece, "»"); i > 0 {
				want = append(want, fmt.Sprint(line, ":", text))
			}
			line += strings.Count(piece, "\n")
		}
		for name := range strings.FieldsSeq(c[0]) {
			script, _, err := dialects[name].split(unmark.Replace(c[1]))
			var got []string
			for _, s := range script {
				got = append(got, fmt.Sprint(s.line, ":", s.text))
			}
			if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
				t.Errorf("%s: got %q (%v)\nwant %q", name, got, err, want)
			}
		}
	}
}

func TestPlaceholders(t *testing.T) {
	script, _, err := postgresDialect.split(`select :a::date, x::int, ':no', ":no", $$:no$$, v[i:j], f(x):no, s.:b, (:c_1) -- :no` + "\n=:d")
	if got := fmt.Sprint(script[0].marks); err != nil || got != "[{a 7 1} {b 67 1} {c_1 72 1} {d 86 2}]" {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestRefusedScripts(t *testing.T) {
	for _, c := range []struct {
		dialect, script string
		transaction     bool
		want            string
	}{
		{"mysql", "select 1;\nselect 'a;\n\n", false, "2: the quote or comment"},
		{"postgres", "\n\ndo $x$ begin", false, "3: the quote or comment"},
		{"mysql", "\ncreate procedure p()\nbegin select 1;", false, "2: a block in this statement has no END"},
		{"mysql", "-- \xc4\xe3\nselect '\xc4\xe3'", false, "2: this is not UTF-8"},
		{"sqlite", "-- nothing\n;", false, "1: there are no statements"},
		{"postgres", "select 1;\n\\copy t from x", false, "2: a line that starts with \\"},
		{"postgres", "copy t (a) from stdin", false, "1: COPY has no standard input"},
		{"postgres", "begin; commit;\nbegin; savepoint a; rollback to a", false, "2: the transaction that begins here"},
		{"mysql", "set autocommit = 0; delete from t; commit;\ndelete from t", false, "2: the transaction that begins here"},
		{"postgres", "truncate t;\ncommit", true, "2: the task has a transaction"},
		{"mysql", "create temporary table u (a int);\ntruncate t", true, "2: this statement would commit"},
		{"hive", "select 1", true, "1: this database has no transactions"},
	} {
		d := dialects[c.dialect]
		script, line, err := d.split(c.script)
		if err == nil {
			line, err = d.checkScript(script, c.transaction)
		}
		if got := fmt.Sprint(line, ": ", err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.script, got, c.want)
		}
	}
}

// FuzzSplit wants statements to be pieces of the script, in order, with their placeholders in place.
func FuzzSplit(f *testing.F) {
	for _, c := range scripts {
		f.Add(unmark.Replace(c[1]) + " :name")
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, d := range dialects {
			script, _, _ := d.split(text)
			rest, found := text, false
			for _, s := range script {
				if _, rest, found = strings.Cut(rest, s.text); !found {
					t.Fatalf("%s: %q is not next in the script", name, s.text)
				}
				for _, m := range s.marks {
					if !strings.HasPrefix(s.text[m.offset:], ":"+m.name) {
						t.Fatalf("%s: %q has no %v", name, s.text, m)
					}
				}
			}
		}
	})
}
