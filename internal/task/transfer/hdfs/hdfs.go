// Package hdfs is HDFS as a file system. A draft is a hidden file, published by a rename.
package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	client "github.com/colinmarc/hdfs/v2"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/hdfs"
	"github.com/sealane-dev/sealane/internal/task/transfer/file"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

type system struct {
	client *client.Client
	root   string
}

// Open returns the files under a source's folder.
func Open(ctx context.Context, s *source.Source) (file.System, error) {
	c, err := hdfs.Connect(ctx, s)
	return &system{c, s.Path}, err
}

func (s *system) Close() { _ = s.client.Close() }

// path never leads out of the source's folder.
func (s *system) path(name string) string { return path.Join("/", s.root, path.Join("/", name)) }

func (s *system) List(_ context.Context, folder string) (entries []file.Entry, err error) {
	found, err := s.client.ReadDir(s.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, info := range found {
		entries = append(entries, file.Entry{Name: info.Name(), Folder: info.IsDir()})
	}
	return entries, err
}

func (s *system) Open(_ context.Context, name string) (io.ReadCloser, int64, error) {
	f, err := s.client.Open(s.path(name))
	if err != nil {
		return nil, 0, err
	}
	return f, f.Stat().Size(), nil
}

func (s *system) Remove(_ context.Context, name string) error { return s.client.Remove(s.path(name)) }

func (s *system) Create(ctx context.Context, name string, job *rows.Job) (_ file.Draft, err error) {
	d := &draft{ctx: ctx, client: s.client, name: s.path(name), hidden: file.DraftName(s.path(name), job.ID)}
	if err := s.client.MkdirAll(path.Dir(d.name), 0o755); err != nil {
		return nil, err
	}
	_ = s.client.Remove(d.hidden) // if it stays, Create says so
	if d.FileWriter, err = s.client.Create(d.hidden); err != nil {
		return nil, err
	}
	return d, nil
}

type draft struct {
	*client.FileWriter
	ctx          context.Context
	client       *client.Client
	name, hidden string
}

func (d *draft) Publish() error {
	// The NameNode completes a file only once it has heard from the DataNodes.
	err := d.Close()
	for ; errors.Is(err, client.ErrReplicating) && d.ctx.Err() == nil; err = d.Close() {
		time.Sleep(100 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	return d.client.Rename(d.hidden, d.name)
}

func (d *draft) Discard() {
	_ = d.Close()
	_ = d.client.Remove(d.hidden)
}
