package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// Find returns the index of the one column with a name, in that case or else in any.
func Find(columns []Column, name string) (int, error) {
	for _, same := range []func(Column) bool{
		func(c Column) bool { return c.Name == name },
		func(c Column) bool { return strings.EqualFold(c.Name, name) },
	} {
		if i := slices.IndexFunc(columns, same); i >= 0 && slices.ContainsFunc(columns[i+1:], same) {
			return 0, fmt.Errorf("two columns are named %.60q; rename one", name)
		} else if i >= 0 {
			return i, nil
		}
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return 0, fmt.Errorf("there is no column %.60q%s", name, cmp.Or(workflow.Suggest(name, names), "; check its name"))
}
