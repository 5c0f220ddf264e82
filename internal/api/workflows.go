package api

import (
	"github.com/sealane-dev/sealane/internal/control"
	"github.com/sealane-dev/sealane/internal/format/yaml"
	"github.com/sealane-dev/sealane/internal/store"
)

// WorkflowList is the input of [ListWorkflows].
type WorkflowList struct {
	InProject
	Archived bool `query:"archived" doc:"List the deleted ones instead."`
	control.Paging
}

// OfWorkflow is an input with a body, about one workflow.
type OfWorkflow[T any] struct {
	control.Ref
	Body T
}

// OfVersion names a version of a workflow.
type OfVersion struct {
	control.Ref
	Version int `query:"version" minimum:"0" doc:"Default: the latest."`
}

// VersionList is the input of [ListVersions].
type VersionList struct {
	control.Ref
	control.Paging
}

// VersionPair is the input of [DiffVersions].
type VersionPair struct {
	control.Ref
	From int `query:"from" minimum:"0" doc:"Default: the one before to."`
	To   int `query:"to" minimum:"0" doc:"Default: the latest."`
}

// NewName is what a workflow is to be called.
type NewName struct {
	Name string `json:"name"`
}

const oneWorkflow = " /projects/{project}/workflows/{workflow}"

// The routes of workflows and their versions.
var (
	ListWorkflows = route("GET /projects/{project}/workflows", "list-workflows", "List workflows", func(c *caller, in WorkflowList) (control.Page[store.Workflow], error) {
		return c.Workflows(c.ctx, c.actor, in.Project, in.Archived, in.Paging)
	})

	GetWorkflow = route("GET"+oneWorkflow, "get-workflow", "Get a workflow with one of its versions", func(c *caller, in OfVersion) (control.WorkflowDetail, error) {
		return c.Workflow(c.ctx, c.actor, in.Ref, in.Version)
	})

	SaveWorkflow = route("PUT"+oneWorkflow, "save-workflow", "Save a version, from text or edits", func(c *caller, in OfWorkflow[control.Save]) (store.Workflow, error) {
		return c.SaveWorkflow(c.ctx, c.actor, in.Ref, in.Body)
	}, bodyUpTo(2*yaml.MaxSize))

	DeleteWorkflow = route("DELETE"+oneWorkflow, "delete-workflow", "Archive a workflow that is not in use", func(c *caller, in control.Ref) (None, error) {
		return None{}, c.DeleteWorkflow(c.ctx, c.actor, in)
	})

	ListVersions = route("GET"+oneWorkflow+"/versions", "list-versions", "List versions, the newest first", func(c *caller, in VersionList) (control.Page[store.Version], error) {
		return c.Versions(c.ctx, c.actor, in.Ref, in.Paging)
	})

	DiffVersions = route("GET"+oneWorkflow+"/diff", "diff-versions", "Compare two versions", func(c *caller, in VersionPair) (control.VersionDiff, error) {
		return c.DiffVersions(c.ctx, c.actor, in.Ref, in.From, in.To)
	})

	RestoreVersion = route("POST"+oneWorkflow+"/restore", "restore-version", "Save a version again, as the latest", func(c *caller, in OfVersion) (store.Workflow, error) {
		return c.RestoreVersion(c.ctx, c.actor, in.Ref, in.Version)
	})

	Release = route("POST"+oneWorkflow+"/release", "release", "Pick the version that runs use", func(c *caller, in OfVersion) (store.Workflow, error) {
		return c.Release(c.ctx, c.actor, in.Ref, in.Version)
	})

	TakeOffline = route("POST"+oneWorkflow+"/offline", "take-offline", "Leave no version released", func(c *caller, in control.Ref) (store.Workflow, error) {
		return c.TakeOffline(c.ctx, c.actor, in)
	})

	Enable = route("POST"+oneWorkflow+"/enable", "enable", "Let new runs start", func(c *caller, in control.Ref) (store.Workflow, error) {
		return c.Enable(c.ctx, c.actor, in, true)
	})

	Disable = route("POST"+oneWorkflow+"/disable", "disable", "Let no new run start", func(c *caller, in control.Ref) (store.Workflow, error) {
		return c.Enable(c.ctx, c.actor, in, false)
	})

	CopyWorkflow = route("POST"+oneWorkflow+"/copy", "copy-workflow", "Copy the latest version to a new workflow", func(c *caller, in OfWorkflow[control.Ref]) (store.Workflow, error) {
		return c.CopyWorkflow(c.ctx, c.actor, in.Ref, in.Body)
	})

	RenameWorkflow = route("POST"+oneWorkflow+"/rename", "rename-workflow", "Rename a workflow, keeping its history", func(c *caller, in OfWorkflow[NewName]) (store.Workflow, error) {
		return c.RenameWorkflow(c.ctx, c.actor, in.Ref, in.Body.Name)
	})
)
