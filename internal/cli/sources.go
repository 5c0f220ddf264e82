package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/hdfs"
	"github.com/sealane-dev/sealane/internal/source/hive"
	"github.com/sealane-dev/sealane/internal/source/lts"
	"github.com/sealane-dev/sealane/internal/source/mysql"
	"github.com/sealane-dev/sealane/internal/source/odps"
	"github.com/sealane-dev/sealane/internal/source/postgres"
	"github.com/sealane-dev/sealane/internal/source/s3"
	"github.com/sealane-dev/sealane/internal/source/spark"
	"github.com/sealane-dev/sealane/internal/source/sqlite"
	"github.com/sealane-dev/sealane/internal/source/ssh"
	"github.com/sealane-dev/sealane/internal/source/web"
)

func sourceKinds() source.Kinds {
	return source.Kinds{
		mysql.Kind,
		postgres.Kind,
		sqlite.Kind,
		hive.Kind,
		s3.Kind,
		hdfs.Kind,
		web.Kind,
		lts.Kind,
		odps.Kind,
		spark.Kind,
		ssh.Kind,
	}
}

// sourceFlags are the sources of a run without a server. They are never stored.
type sourceFlags struct {
	pairs []string
	given map[string]*source.Source
}

func (f *sourceFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.pairs, "source", nil, "give a source, as `NAME=URL` (default: $SEALANE_SOURCE_<NAME>)")
}

// parse repeats no flag in its errors, as one may hold a password.
func (f *sourceFlags) parse() error {
	f.given = map[string]*source.Source{}
	for _, pair := range f.pairs {
		name, url, ok := strings.Cut(pair, "=")
		if !ok || strings.Contains(name, ":") {
			return usage("--source takes NAME=URL, such as warehouse=%s", mysql.Kind.Example)
		}
		s, err := sourceKinds().Parse(name, url)
		if err != nil {
			return usage("--source: %w", err)
		}
		f.given[name] = s
	}
	return nil
}

func sourceVariable(name string) string { return "SEALANE_SOURCE_" + source.Variable(name) }

func (f *sourceFlags) find(name string) (*source.Source, error) {
	if s := f.given[name]; s != nil {
		return s, nil
	}
	variable := sourceVariable(name)
	url := os.Getenv(variable)
	if url == "" {
		return nil, fmt.Errorf("source %q is not given; add --source %[1]s=URL, or set %s", name, variable)
	}
	s, err := sourceKinds().Parse(name, url)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return s, nil
}

func (f *sourceFlags) url(_ run.Spec, name string) (string, error) {
	s, err := f.find(name)
	if err != nil {
		return "", err
	}
	return s.URL, nil
}

// check makes sure that the tasks that may yet run have their sources. Each
// fault is reported for the first task that has it.
func (f *sourceFlags) check(prospects []prospect) error {
	var problems []error
	types, reported := taskTypes(), map[string]bool{}
	for _, n := range prospects {
		if n.Sources == nil {
			continue
		}
		uses, err := types.Uses(n.Task)
		if err != nil {
			return err
		}
		for _, use := range uses {
			s, err := f.find(use.Source)
			if err == nil {
				err = use.Check(s.Kind.Name)
			}
			if err != nil && !reported[err.Error()] {
				reported[err.Error()] = true
				problems = append(problems, fmt.Errorf("task %q: %w", n.Name, err))
			}
		}
	}
	if problems != nil {
		return usageError{errors.Join(problems...)}
	}
	return nil
}

func (f *sourceFlags) warnUnused(all []prospect) {
	for _, name := range slices.Sorted(maps.Keys(f.given)) {
		if !slices.ContainsFunc(all, func(p prospect) bool { return slices.Contains(p.Sources, name) }) {
			fmt.Fprintf(os.Stderr, "warning: no task uses --source %s\n", name)
		}
	}
}

// again returns the flags to repeat, with a word in place of each URL that holds a secret.
func (f *sourceFlags) again() (words []string) {
	for _, name := range slices.Sorted(maps.Keys(f.given)) {
		url := "URL"
		if s := f.given[name]; len(s.Secrets()) == 0 {
			url = s.URL
		}
		words = append(words, "--source", name+"="+url)
	}
	return words
}
