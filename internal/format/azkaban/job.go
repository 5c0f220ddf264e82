package azkaban

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/dialect"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// A job is one .job file, and the task that every flow holding it shares.
type job struct {
	*layer
	file   string
	task   *workflow.Task
	params map[string]bool // the names that a parameter can supply; true if one must
}

func (r *reader) readJob(file string) {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	top := place{file, 1}
	if other, repeated := r.index[name]; repeated {
		r.fail(top, "there is also a job named %q in %s; rename one, since folders do not keep names apart", name, r.jobs[other].file)
		return
	}
	if name == "ROOT" {
		r.fail(top, "Azkaban reserves the name ROOT; rename the file")
	}
	j := &job{layer: newLayer(r.folder(path.Dir(file))), file: file, task: &workflow.Task{Name: name}}
	r.index[name] = len(r.jobs)
	r.jobs = append(r.jobs, j)
	r.load(j.layer, file)
	for above := j.parent; above != nil; above = above.parent {
		j.blocks = append(j.blocks, above.blocks...)
		j.broken = j.broken || above.broken
	}

	dependencies, _ := j.get("dependencies")
	for need := range strings.SplitSeq(dependencies.value, ",") {
		if need = strings.TrimSpace(need); need != "" {
			j.task.Needs = append(j.task.Needs, need)
		}
	}
	r.grow(top, len(j.task.Needs))
	r.checkMemory(j, "Xms", 1)
	r.checkMemory(j, "Xmx", 2)
	if condition, _ := j.get("condition"); condition.value != "" {
		r.blockJob(j, condition.place, "Sealane does not evaluate Azkaban conditions; remove this one, or write the flow in YAML with when and if")
	}

	kind, _ := j.get("type")
	j.task.Action.Type = kind.value
	if j.broken {
		return // what seems to be missing may be in the part that was not read
	}
	switch kind.value {
	case workflow.Noop:
	case dialect.CommandType:
		r.readCommand(j)
	case "":
		r.fail(top, "job %q has no type; add a line such as type=command", name)
	case "flow":
		r.blockJob(j, kind.place, "Sealane does not run embedded flows; make this a noop that depends on the flow's last job")
	default:
		r.blockJob(j, kind.place, "Sealane does not run jobs of type %q, only command and noop; write the job as a command", kind.value)
	}
}

func (r *reader) blockJob(j *job, at place, format string, args ...any) {
	j.blocks = append(j.blocks, r.block(at, format, args...))
}

func (r *reader) readCommand(j *job) {
	uses := newUses(r, j)
	j.task.AllowFailure = j.isTrue("job.succeed.on.failure")
	if times := r.number(j, "retries"); times > 0 {
		delay := time.Duration(r.number(j, "retry.backoff")) * time.Millisecond
		j.task.Retry = &workflow.Retry{Times: times, Delay: workflow.Duration(delay)}
	}
	if env := j.environment(); len(env) > 0 {
		j.task.Env = make(map[string]string, len(env))
		for _, name := range slices.Sorted(maps.Keys(env)) {
			j.task.Env[name] = env[name].value
			uses.follow(env[name])
		}
	}
	r.readWorkdir(j, uses)

	var command dialect.Command
	for {
		line, found := j.get(dialect.CommandKey(len(command.Lines)))
		if !found {
			break
		}
		if line.value == "" {
			r.blockJob(j, line.place, "%s is empty; give it a program to run", line.key)
		}
		command.Lines = append(command.Lines, line.value)
		uses.follow(line)
	}
	if len(command.Lines) == 0 {
		r.blockJob(j, place{j.file, 1}, "job %q has no command; add a line command=PROGRAM, or set type=noop", j.task.Name)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(j.keys)) {
		suffix, numbered := strings.CutPrefix(key, "command.")
		if n, err := strconv.Atoi(suffix); numbered && err == nil && (n == 0 || n >= len(command.Lines) || key != dialect.CommandKey(n)) {
			r.warn(j.keys[key].place, "%s never runs, as in Azkaban, which stops at the missing %s; number the commands 1, 2, 3", key, dialect.CommandKey(len(command.Lines)))
		}
	}
	j.task.Action.Config, _ = json.Marshal(command) // strings always encode
}

func (r *reader) readWorkdir(j *job, uses *uses) {
	dir := path.Dir(j.file)
	if p, set := j.get("working.dir"); set {
		uses.follow(p)
		switch {
		case path.IsAbs(p.value) || !filepath.IsLocal(path.Join(dir, p.value)):
			r.blockJob(j, p.place, "working.dir is %q, which is outside the project; give a folder relative to the job's", p.value)
		case dir == "." && p.value != "":
			dir = p.value
		default:
			dir += "/" + p.value // not cleaned, since .. would swallow a placeholder
		}
	}
	if dir != "." {
		j.task.Workdir = dir
	}
}

// number reads a count, which Azkaban does before it fills in placeholders.
func (r *reader) number(j *job, key string) int {
	p, set := j.get(key)
	n, err := strconv.ParseInt(p.value, 10, 32)
	if set && err != nil {
		r.blockJob(j, p.place, "%s is %q; give a whole number, without a unit or a placeholder", key, p.value)
	}
	return max(int(n), 0)
}

// checkMemory applies the limit that Azkaban puts on every type of job.
func (r *reader) checkMemory(j *job, key string, gigabytes uint64) {
	p, set := j.get(key)
	if !set || p.value != "" && dialect.Reference.FindString(p.value) == p.value {
		return
	}
	digits, shift := strings.ToUpper(p.value), 0
	for i, unit := range []string{"K", "M", "G"} {
		if count, ok := strings.CutSuffix(digits, unit); ok {
			digits, shift = count, 10*(i+1)
			break
		}
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err != nil || n > gigabytes<<30>>shift {
		r.fail(p.place, "%s is %q; give a size such as 512M, up to Azkaban's limit of %dG", key, p.value, gigabytes)
	}
}
