package azkaban

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sealane-dev/sealane/internal/dialect"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// maxDepth is how many properties may refer each to the next.
const maxDepth = 100

var (
	// Azkaban leaves $(name) alone, because the name has no value in JEXL.
	inertExpression = regexp.MustCompile(`\$\([A-Za-z_][\w.]*\)`)
	nestedReference = regexp.MustCompile(`\$\{[\w.]*\$\{[\w.]+\}`)
	propertyFile    = regexp.MustCompile(`JOB_(OUTPUT_)?PROP_FILE`)
)

// uses finds the properties and parameters that one job's text can reach.
type uses struct {
	*reader
	job    *job
	seen   map[string]bool
	within []string // the names being followed, outermost first
}

func newUses(r *reader, j *job) *uses {
	j.params = map[string]bool{}
	return &uses{reader: r, job: j, seen: map[string]bool{}}
}

func (u *uses) follow(p property) {
	u.grow(p.place, 1+len(p.value)/1024)
	u.checkText(p)
	for _, match := range dialect.Reference.FindAllStringSubmatch(p.value, -1) {
		name := match[1]
		switch start := slices.Index(u.within, name); {
		case start >= 0:
			u.breakCycle(p.place, u.within[start:])
		case len(u.within) == maxDepth:
			u.blockJob(u.job, p.place, "properties refer to each other more than %d deep; write some of them out", maxDepth)
		case !u.seen[name] && !dialect.IsJobBuiltin(name):
			u.seen[name] = true
			u.resolve(p.place, name)
		}
	}
}

// resolve keeps what ${name} stands for, or declares it as a parameter.
func (u *uses) resolve(at place, name string) {
	j, key := u.job, name
	p, defined := j.get(name)
	if _, own := j.keys[name]; !own {
		if dialect.IsFlowBuiltin(name) {
			j.params[name] = false
			return
		}
		j.params[name], key = !defined, dialect.Inherited+name
	}
	if !defined {
		if strings.HasPrefix(name, "azkaban.") {
			u.warn(at, "Sealane does not supply ${%s}; define it in a .properties file, or pass it with --param", name)
		}
		return
	}
	if j.task.Properties == nil {
		j.task.Properties = map[string]string{}
	}
	j.task.Properties[key] = p.value
	u.within = append(u.within, name)
	u.follow(p)
	u.within = u.within[:len(u.within)-1]
}

// breakCycle requires a parameter that cuts the cycle, as dt does for dt=${dt}
// in a .properties file. None can cut one among the job's own keys.
func (u *uses) breakCycle(at place, cycle []string) {
	for _, name := range cycle {
		if _, overridable := u.job.params[name]; overridable {
			u.job.params[name] = true
			return
		}
	}
	u.blockJob(u.job, at, "${%s} refers to itself: %s -> %[1]s; a job's own keys win over parameters, so remove or rename the key",
		cycle[0], strings.Join(cycle, " -> "))
}

// checkText stops a job whose text Azkaban would treat in a way that Sealane does not.
func (u *uses) checkText(p property) {
	if strings.Contains(p.value, "$(") && strings.Contains(inertExpression.ReplaceAllString(p.value, ""), "$(") {
		u.blockJob(u.job, p.place, "%s holds $(...), which Azkaban evaluates as JEXL and Sealane does not; compute the value in a script", p.key)
	}
	if nestedReference.MatchString(p.value) {
		u.blockJob(u.job, p.place, "%s has a placeholder inside a placeholder's name, which Sealane does not resolve; refer to one key", p.key)
	}
	if variable := propertyFile.FindString(p.value); variable != "" {
		u.job.blocks = append(u.job.blocks, u.blockPropertyFile(p.place, variable))
	}
	for word := range strings.FieldsFuncSeq(p.value, func(c rune) bool { return strings.ContainsRune(` "';`, c) }) {
		file := path.Join(u.job.task.Workdir, strings.TrimPrefix(word, "${working.dir}/"))
		if _, exists := slices.BinarySearch(u.Names, file); exists {
			u.job.blocks = append(u.job.blocks, u.checkScript(file)...)
		}
	}
}

var scriptKinds = []string{"", ".sh", ".bash", ".py", ".pl", ".rb", ".r", ".js", ".php"}

// checkScript searches a file that a job names for the variables it would miss.
func (r *reader) checkScript(file string) workflow.Problems {
	blocks, searched := r.scripts[file]
	if searched || !slices.Contains(scriptKinds, strings.ToLower(path.Ext(file))) {
		return blocks
	}
	text, _ := r.Text(file) // one that cannot be read fails the job that runs it
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if variable := propertyFile.Find(line); variable != nil && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			blocks = workflow.Problems{r.blockPropertyFile(place{file, number}, string(variable))}
			break
		}
	}
	r.scripts[file] = blocks
	return blocks
}

func (r *reader) blockPropertyFile(at place, variable string) workflow.Problem {
	return r.block(at, "Sealane does not set %s; pass values as arguments, through env.NAME or in a file of the project", variable)
}
