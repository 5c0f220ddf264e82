package yaml

import "github.com/sealane-dev/sealane/internal/workflow"

// Locate gives lines to problems that were found in a file after it was read.
func Locate(file string, text []byte, problems workflow.Problems) workflow.Problems {
	d := newDecoder(file, text)
	if d.root, _ = d.parse(); d.root == nil { // it has changed since
		return problems
	}
	d.addCompiled(problems)
	return d.result()
}
