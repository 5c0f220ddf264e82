package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/sealane-dev/sealane/internal/run"
)

// requestFlags are what can be chosen wherever a run is made.
type requestFlags struct {
	request run.Request
	params  []string
}

func (f *requestFlags) addFlags(flags *pflag.FlagSet) {
	// Not StringToString, which would split a value at its commas.
	flags.StringArrayVarP(&f.params, "param", "p", nil, "set a parameter, as `NAME=VALUE`")
	flags.StringVar(&f.request.At, "at", "", "the logical `time`, such as 2027-01-31T02:00 (default: now)")
	flags.StringVar(&f.request.Date, "date", "", "the business `date`, such as 2027-01-31")
	flags.StringArrayVar(&f.request.Tasks, "task", nil, "run only this `task`")
	flags.BoolVar(&f.request.WithNeeds, "with-needs", false, "with --task, also run all that it needs")
}

func (f *requestFlags) parse() (request run.Request, err error) {
	request = f.request
	request.Params, err = pairs("--param", f.params)
	return request, err
}

// pairs reads the NAME=VALUE values of a repeated flag.
func pairs(flag string, list []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range list {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usage("%s %s has no value; write it as NAME=VALUE", flag, pair)
		}
		values[name] = value
	}
	return values, nil
}
