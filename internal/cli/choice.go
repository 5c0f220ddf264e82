package cli

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/sealane-dev/sealane/internal/format"
	"github.com/sealane-dev/sealane/internal/run"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// A choice is a run of a file, as the flags of run and render describe it.
type choice struct {
	loader
	requestFlags
	sources  sourceFlags
	path     string
	workflow string
}

func (c *choice) addFlags(flags *pflag.FlagSet) {
	c.loader.addFlags(flags)
	c.requestFlags.addFlags(flags)
	c.sources.addFlags(flags)
	flags.StringVarP(&c.workflow, "workflow", "w", "", "which `workflow`, if PATH has several")
}

// read returns a project that the caller closes, unless there is an error.
func (c *choice) read() (project *loaded, d format.Definition, request run.Request, err error) {
	if request, err = c.parse(); err == nil {
		err = c.sources.parse()
	}
	if err == nil {
		project, err = c.loadAlone(c.path)
	}
	if err != nil {
		return nil, d, request, err
	}
	if d, err = project.choose(c.workflow); err != nil {
		_ = project.Close()
	}
	return project, d, request, err
}

// A prospect is a task that a run, or one that it calls, may yet start.
type prospect struct {
	*workflow.Node
	workflow string
}

func (p *loaded) prospects(state *run.State) (found []prospect) {
	seen := map[string]bool{}
	var add func(g *workflow.Graph, wanted func(name string) bool)
	add = func(g *workflow.Graph, wanted func(string) bool) {
		for i := range g.Nodes {
			n := &g.Nodes[i]
			if n.Disabled || !wanted(n.Name) {
				continue
			}
			found = append(found, prospect{n, g.Workflow.Name})
			if callee := n.Callee(); callee != "" && !seen[callee] {
				seen[callee] = true
				add(p.linked[callee].Graph, func(string) bool { return true })
			}
		}
	}
	done, only := map[string]bool{}, state.Run().Only
	for t := range state.Tasks {
		if t.Shard == 0 && (t.State == run.Succeeded || t.State == run.Skipped) {
			done[t.Name] = true
		}
	}
	add(state.Graph(), func(name string) bool { return !done[name] && (only == nil || slices.Contains(only, name)) })
	return found
}
