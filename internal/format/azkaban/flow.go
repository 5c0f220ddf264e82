package azkaban

import (
	"maps"
	"slices"

	"github.com/sealane-dev/sealane/internal/dialect"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// maxSize bounds the tasks, dependencies and properties of all flows together.
// Since flows share jobs and jobs share properties, small files can multiply.
const maxSize = 2_000_000

func (r *reader) grow(at place, by int) {
	if r.size <= maxSize && r.size+by > maxSize {
		r.fail(at, "counting what they share each time, the flows hold over %d jobs, dependencies and properties; split the project, or end flows that share jobs in one noop", maxSize)
	}
	r.size += by
}

// flows makes a flow of each job that nothing depends on, or that asks for one.
func (r *reader) flows() []Flow {
	if r.size > maxSize {
		return nil
	}
	r.checkJobs()
	needed := map[string]bool{}
	for _, j := range r.jobs {
		for _, name := range j.task.Needs {
			needed[name] = true
		}
	}
	var members [][]int
	var ends []*job
	for i, j := range r.jobs {
		if !needed[j.task.Name] || j.isTrue("root.node") {
			members, ends = append(members, r.ancestry(i)), append(ends, j)
			if r.size > maxSize {
				return nil
			}
		}
	}
	flows := make([]Flow, len(ends))
	invalid := r.errors
	for i, end := range ends {
		f := &flows[i]
		if *f = r.flow(end, members[i]); len(invalid) > 0 {
			f.Problems = invalid
		} else if len(f.Problems) == 0 {
			f.Graph, f.Problems = workflow.Compile(f.Workflow)
			for i, p := range f.Problems {
				f.Problems[i].File, f.Problems[i].Line = f.File, 1
				r.fail(place{f.File, 1}, "%s", p.Message)
			}
		}
	}
	return flows
}

// checkJobs compiles all jobs as one graph, so that each fault is found once,
// even in a cycle that no flow reaches.
func (r *reader) checkJobs() {
	all := &workflow.Workflow{Name: "project", Dialect: dialect.Azkaban}
	for _, j := range r.jobs {
		t := *j.task
		t.Action = workflow.Action{Type: dialect.CommandType} // types are checked already
		all.Tasks = append(all.Tasks, &t)
	}
	_, problems := workflow.Compile(all)
	for _, p := range problems {
		r.fail(r.locate(p.Path), "%s", p.Message)
	}
}

// locate finds the line behind a place in the model: tasks, a name, and its keys.
func (r *reader) locate(keys []string) place {
	if len(keys) < 2 {
		return place{}
	}
	j := r.jobs[r.index[keys[1]]]
	if len(keys) < 4 {
		return place{j.file, 1}
	}
	key := "dependencies"
	if keys[2] == "env" {
		key = "env." + keys[3]
	}
	p, _ := j.get(key)
	return p.place
}

// ancestry lists a job and all that it depends on, each after its own dependencies.
func (r *reader) ancestry(end int) []int {
	var order []int
	seen := map[int]bool{}
	var visit func(int)
	visit = func(i int) {
		seen[i] = true
		j := r.jobs[i]
		for _, name := range j.task.Needs {
			if parent, found := r.index[name]; found && !seen[parent] {
				visit(parent)
			}
		}
		r.grow(place{r.jobs[end].file, 1}, 1+len(j.task.Needs)+len(j.params))
		order = append(order, i)
	}
	visit(end)
	return order
}

func (r *reader) flow(end *job, members []int) Flow {
	w := &workflow.Workflow{Name: end.task.Name, Dialect: dialect.Azkaban, OnFailure: workflow.Finish}
	f := Flow{Workflow: w, File: end.file}
	params := map[string]bool{}
	for _, i := range members {
		j := r.jobs[i]
		w.Tasks = append(w.Tasks, j.task)
		for name, required := range j.params {
			params[name] = params[name] || required
		}
		for _, p := range j.blocks {
			same := func(q workflow.Problem) bool { return p.File == q.File && p.Line == q.Line && p.Message == q.Message }
			if len(f.Problems) < workflow.MaxProblems && !slices.ContainsFunc(f.Problems, same) {
				f.Problems = append(f.Problems, p)
			}
		}
	}
	// No parameter has a default: that would make a value from the definition look
	// like one from outside, and jobs in different folders may inherit different ones.
	for _, name := range slices.Sorted(maps.Keys(params)) {
		p := workflow.Param{Name: name, Required: params[name]}
		if !p.Required {
			p.Description = "If set, replaces the value that jobs inherit."
		}
		w.Params = append(w.Params, p)
	}
	return f
}
