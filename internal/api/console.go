package api

import (
	"time"

	"github.com/sealane-dev/sealane/internal/control"
	"github.com/sealane-dev/sealane/internal/format/yaml"
	"github.com/sealane-dev/sealane/internal/store"
)

// DraftCheck is the input of [CheckDraft].
type DraftCheck struct {
	InProject
	Body control.DraftChange
}

// LastHours is the input of [GetOverview].
type LastHours struct {
	Hours int `query:"hours" minimum:"1" maximum:"744" default:"24"`
}

// SearchText is the input of [Search].
type SearchText struct {
	Text string `query:"text" required:"true" maxLength:"200"`
}

// The routes that the console's views are made of.
var (
	GetForm = route("GET /form", "get-form", "Describe the keys of a workflow and of each task type", func(c *caller, _ None) (yaml.Form, error) {
		return c.Form(), nil
	})

	CheckDraft = route("POST /projects/{project}/draft", "check-draft", "Edit and check a workflow's text without saving it", func(c *caller, in DraftCheck) (control.CheckedDraft, error) {
		return c.CheckDraft(c.ctx, c.actor, in.Project, in.Body)
	}, bodyUpTo(2*yaml.MaxSize))

	GetOverview = route("GET /overview", "get-overview", "Sum up failures, waits and what fires next", func(c *caller, in LastHours) (control.Overview, error) {
		return c.Overview(c.ctx, c.actor, time.Duration(in.Hours)*time.Hour)
	})

	GetRecentRuns = route("GET /projects/{project}/recent", "get-recent-runs", "Get the last runs of each workflow", func(c *caller, in InProject) (map[string][]control.Run, error) {
		return c.RecentRuns(c.ctx, c.actor, in.Project)
	})

	GetHistory = route("GET"+oneWorkflow+"/history", "get-history", "Get the last runs with their tasks", func(c *caller, in control.Ref) ([]control.Run, error) {
		return c.History(c.ctx, c.actor, in)
	})

	Search = route("GET /search", "search", "Find projects, workflows and tasks by name", func(c *caller, in SearchText) ([]store.Match, error) {
		return c.Search(c.ctx, c.actor, in.Text)
	})
)
