package spark

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/sealane-dev/sealane/internal/source/spark"
)

// base is the start of every call of spark-submit.
func (s *submission) base() ([]string, error) {
	command := []string{spark.Submit(s.source), "--master", s.master}
	for _, key := range slices.Sorted(maps.Keys(s.conf)) {
		command = append(command, "--conf", key+"="+s.conf[key])
	}
	if s.source.Options["secret_conf"] == "" {
		return command, nil
	}
	path, err := s.writeSecrets()
	return append(command, "--properties-file", path), err
}

// writeSecrets starts from the installation's defaults, since Spark reads a
// properties file in their place.
func (s *submission) writeSecrets() (string, error) {
	folder := s.getenv("SPARK_CONF_DIR")
	if home := cmp.Or(s.getenv("SPARK_HOME"), s.source.Options["home"]); folder == "" && home != "" {
		folder = filepath.Join(home, "conf")
	}
	if folder == "" {
		return "", fmt.Errorf("source %q has secret_conf, so it needs the option home to find spark-defaults.conf", s.source.Name)
	}
	text, err := os.ReadFile(filepath.Join(folder, "spark-defaults.conf"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for key, value := range spark.Conf(s.source, "secret_conf") {
		text = fmt.Appendf(text, "\n\n%s=%s", escape(key), escape(value))
	}
	return s.host.TempFile("spark.conf", text)
}

func (s *submission) getenv(name string) string {
	for _, pair := range slices.Backward(s.host.Env()) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return os.Getenv(name)
}

// escape leaves nothing that means anything, in a properties file or in a
// string of Spark SQL. Both read \uXXXX.
func escape(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if r := rune(unit); r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_') {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

func (s *submission) command(ctx context.Context, mode string) ([]string, error) {
	command, err := s.base()
	if err != nil {
		return nil, err
	}
	id := s.host.ID()
	name := cmp.Or(s.Name, s.conf["spark.app.name"], fmt.Sprintf("%s-%d", id.Label(), id.Run))
	command = append(command, "--deploy-mode", mode, "--name", name)
	for _, option := range []struct {
		flag  string
		files []string
	}{{"--jars", s.Jars}, {"--py-files", s.PyFiles}, {"--files", s.Files}} {
		if i := slices.IndexFunc(option.files, func(name string) bool { return strings.Contains(name, ",") }); i >= 0 {
			return nil, fmt.Errorf("%q would be taken for several files; list each apart, with no comma in its name", option.files[i])
		} else if option.files != nil {
			command = append(command, option.flag, strings.Join(option.files, ","))
		}
	}
	if s.isSQL() {
		return s.appendSQL(ctx, command)
	}
	if s.Class != "" {
		command = append(command, "--class", s.Class)
	}
	application, err := s.locate(ctx, s.Jar+s.Python)
	return slices.Concat(command, []string{application}, s.Args), err
}

// appendSQL does what the script spark-sql does.
func (s *submission) appendSQL(ctx context.Context, command []string) (_ []string, err error) {
	var file string
	if s.SQL != "" {
		file, err = s.host.TempFile("script.sql", []byte(s.SQL))
	} else {
		file, err = s.locate(ctx, s.SQLFile)
	}
	command = append(command, "--class", "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver", "-f", file)
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		command = append(command, "--hivevar", name+"='"+escape(s.Vars[name])+"'")
	}
	return command, err
}

// locate leaves a URL as it is. What it returns cannot pass for an option.
func (s *submission) locate(ctx context.Context, name string) (string, error) {
	if regexp.MustCompile(`^[a-z][a-z0-9+.-]*:/`).MatchString(name) {
		return name, nil
	}
	return s.host.Path(ctx, name)
}

// A finder is a writer that keeps the first match of a pattern in whole lines.
type finder struct {
	pattern *regexp.Regexp
	line    []byte // the part that has arrived
	found   string
}

func newFinder(pattern string) *finder { return &finder{pattern: regexp.MustCompile(pattern)} }

func (f *finder) Write(p []byte) (int, error) {
	if f.found == "" {
		const maxLine = 4096
		f.line = append(f.line, p...)
		whole := bytes.LastIndexByte(f.line, '\n') + 1
		f.found = string(f.pattern.Find(f.line[:whole]))
		f.line = append(f.line[:0], f.line[max(whole, len(f.line)-maxLine):]...)
	}
	return len(p), nil
}
