package control

import (
	"context"

	"github.com/sealane-dev/sealane/internal/store"
)

// An Actor is who asks. The zero Actor is nobody, and may only sign in.
type Actor struct {
	Name  string `json:"name"`
	Admin bool   `json:"admin"`
}

// system is the server acting on what users set up earlier.
var system = Actor{Name: "sealane", Admin: true}

// A right is what a call needs in a project.
type right string

const (
	view       right = "see"
	operate    right = "run workflows of"
	edit       right = "change"
	administer right = "administer"
)

// may is the one permission check. Project 0 is the server as a whole.
func (a Actor) may(r right, project int64) error {
	switch {
	case a.Name == "":
		return fail(Unauthenticated, "sign in, or send a token")
	case a.Admin:
		return nil
	case project == 0:
		return fail(Forbidden, "%s may not %s this server; ask an administrator", a.Name, r)
	}
	return fail(Forbidden, "%s may not %s this project; ask an administrator", a.Name, r)
}

// project, workflow and run are how calls come by what they act on, so that none
// can forget the check.

func (c *Control) project(ctx context.Context, actor Actor, r right, name string) (store.Project, error) {
	p, err := c.store.Project(ctx, name)
	if denied := actor.may(r, p.ID); denied != nil {
		return store.Project{}, denied
	}
	if err == nil && p.Archived {
		err = store.ErrNotFound
	}
	return p, missing(err, "there is no project %q; `sealane projects` lists them", name)
}

// A Ref names a workflow.
type Ref struct {
	Project  string `path:"project" json:"project"`
	Workflow string `path:"workflow" json:"workflow"`
}

func (r Ref) String() string { return r.Project + "/" + r.Workflow }

func (c *Control) workflow(ctx context.Context, actor Actor, r right, ref Ref) (store.Project, store.Workflow, error) {
	p, err := c.project(ctx, actor, r, ref.Project)
	if err != nil {
		return p, store.Workflow{}, err
	}
	w, err := c.workflowOf(ctx, p, ref.Workflow)
	return p, w, err
}

// narrow is for lists of a workflow's things or, with less of ref given, of a
// project's or everyone's.
func (c *Control) narrow(ctx context.Context, actor Actor, ref Ref) (p store.Project, w store.Workflow, err error) {
	switch {
	case ref.Workflow != "":
		return c.workflow(ctx, actor, view, ref)
	case ref.Project != "":
		p, err = c.project(ctx, actor, view, ref.Project)
		return p, w, err
	}
	return p, w, actor.may(view, 0)
}

func (c *Control) run(ctx context.Context, actor Actor, r right, id int64) (store.Run, error) {
	record, err := c.store.Run(ctx, id)
	if denied := actor.may(r, record.Project); denied != nil {
		return store.Run{}, denied
	}
	return record, missing(err, "there is no run %d; `sealane runs` lists them", id)
}
