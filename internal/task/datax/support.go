package datax

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/schedule"
	"github.com/sealane-dev/sealane/internal/task/transfer"
)

// databases has the kind of source for each plug-in's name, less its role.
var databases = map[string]string{"mysql": "mysql", "postgresql": "postgres"}

const (
	reading     = "username password connection column where splitPk fetchSize"
	writing     = "username password connection column preSql postSql session writeMode batchSize"
	readingText = "column fieldDelimiter encoding nullFormat compress skipHeader csvReaderConfig"
	writingText = "writeMode fieldDelimiter encoding compress"
	bucket      = "endpoint accessId accessKey bucket object"
)

// keys lists each plug-in that is built in, with the keys of its parameter.
var keys = map[string]string{
	"mysqlreader": reading, "postgresqlreader": reading, "mysqlwriter": writing, "postgresqlwriter": writing,
	"txtfilereader": readingText + " path", "ossreader": readingText + " " + bucket, "hdfsreader": readingText + " defaultFS path fileType",
	"txtfilewriter": writingText + " nullFormat dateFormat fileFormat header path fileName",
	"osswriter":     writingText + " nullFormat dateFormat fileFormat header " + bucket,
	"hdfswriter":    writingText + " defaultFS path fileName fileType column",
	"streamreader":  "column sliceRecordCount", "streamwriter": "print fieldDelimiter encoding",
}

// choices are the values that are built in, for keys that have others.
var choices = map[string]string{"compress": "gzip none", "fileType": "text csv", "fileFormat": "text csv"}

// Lacks says why the job needs an installed DataX, or returns "" if it does not.
func (j *Job) Lacks() string {
	if content := j.root.child("job").objects("content"); len(content) > 1 || len(content[0].list("transformer")) > 0 {
		return "a transformer, or a second content,"
	}
	for _, role := range []string{"reader", "writer"} {
		name, p := j.plugin(role).text("name"), j.plugin(role).child("parameter")
		if keys[name] == "" || !strings.HasSuffix(name, role) {
			return "the plug-in " + name
		}
		if what := lacks(name, p); what != "" {
			return what + " of " + name
		}
	}
	return ""
}

func lacks(name string, p object) string {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		switch value := strings.ToLower(p.text(key)); {
		case slices.Contains([]string{"", "[]", "map[]", "false"}, value):
		case !slices.Contains(strings.Fields(keys[name]), key):
			return "the key " + key
		case strings.Contains(value, "$"): // known only when it runs
		case choices[key] != "" && !slices.Contains(strings.Fields(choices[key]), value):
			return fmt.Sprintf("%s %q", key, value)
		case key == "dateFormat":
			if _, err := schedule.ParsePattern(p.text(key)); err != nil {
				return fmt.Sprintf("dateFormat %q", p.text(key))
			}
		}
	}
	for key := range p.child("csvReaderConfig") {
		if !slices.Contains([]string{"safetySwitch", "skipEmptyRecords", "useTextQualifier", "trimWhitespace"}, key) {
			return "csvReaderConfig." + key
		}
	}
	for _, c := range p.objects("column") {
		if format := cmp.Or(c.text("format"), c.text("dateFormat")); (&transfer.Column{Format: format}).Check() != nil {
			return fmt.Sprintf("the date format %q", format)
		} else if c["random"] != nil && c["value"] == nil {
			return "a random column"
		}
	}
	if connections := p.objects("connection"); strings.HasSuffix(name, "writer") && (len(connections) > 1 || len(connections) == 1 && len(connections[0].texts("table")) > 1) {
		return "more than one table"
	}
	return ""
}

// appends reports whether running the job again could double its rows.
func (j *Job) appends() bool {
	p := j.plugin("writer").child("parameter")
	mode := strings.ToLower(strings.TrimSpace(p.text("writeMode")))
	return !slices.ContainsFunc([]string{"replace", "update", "truncate", "nonconflict"}, func(safe string) bool { return strings.HasPrefix(mode, safe) }) &&
		!slices.ContainsFunc(p.texts("preSql"), func(s string) bool { return strings.HasPrefix(strings.ToLower(strings.TrimSpace(s)), "truncate") })
}
