package api

import (
	"net/http"
	"path"
	"time"

	"github.com/sealane-dev/sealane/internal/control"
)

// FileList is the input of [ListFiles].
type FileList struct {
	control.FileSet
	control.Paging
}

// FileName is the input of [GetFile].
type FileName struct {
	control.FileSet
	Path string `query:"path" required:"true"`
}

// FileUpdate is the input of [PutFile].
type FileUpdate struct {
	InProject
	control.FileChange
}

// FileRemoval is the input of [DeleteFile].
type FileRemoval struct {
	InProject
	Path    string `query:"path" required:"true"`
	Release bool   `query:"release" doc:"Release the new version of each workflow whose latest was released."`
	control.Note
}

const anyContent = "application/octet-stream"

// The routes of a project's files.
var (
	ListFiles = route("GET /projects/{project}/files", "list-files", "List files", func(c *caller, in FileList) (control.Page[control.File], error) {
		return c.Files(c.ctx, c.actor, in.FileSet, in.Paging)
	})

	GetFile = route("GET /projects/{project}/file", "get-file", "Get a file, with its hash as the ETag", func(c *caller, in FileName) (Stream, error) {
		content, file, err := c.OpenFile(c.ctx, c.actor, in.FileSet, in.Path)
		return func(w http.ResponseWriter) error {
			defer content.Close()
			attach(w, anyContent, path.Base(file.Path))
			w.Header().Set("ETag", `"`+file.Hash+`"`)
			http.ServeContent(rangeErrors{w}, c.r, "", time.Time{}, content)
			return nil
		}, err
	}, gives(anyContent))

	PutFile = route("PUT /projects/{project}/file", "put-file", "Add or replace a file", func(c *caller, in FileUpdate) (control.File, error) {
		return c.PutFile(c.ctx, c.actor, in.Project, in.FileChange, &upload{r: c.r})
	}, takes(anyContent))

	DeleteFile = route("DELETE /projects/{project}/file", "delete-file", "Delete a file that no task names", func(c *caller, in FileRemoval) (None, error) {
		return None{}, c.DeleteFile(c.ctx, c.actor, in.Project, control.FileChange{Path: in.Path, Release: in.Release, Note: in.Note})
	})
)

// rangeErrors gives the errors of [http.ServeContent] the usual shape.
type rangeErrors struct{ http.ResponseWriter }

func (w rangeErrors) WriteHeader(status int) {
	if status < http.StatusBadRequest {
		w.ResponseWriter.WriteHeader(status)
		return
	}
	w.Header().Del("Content-Disposition")
	refusal(status, "%s; check the request's Range and If headers", http.StatusText(status)).write(w.ResponseWriter)
}

func (w rangeErrors) Write(data []byte) (int, error) {
	if w.Header().Get("Content-Type") == "application/json" {
		return len(data), nil // its own wording of the error
	}
	return w.ResponseWriter.Write(data)
}
