// Package s3 is a bucket as a file system. A draft is an upload in parts,
// which shows only when it is completed.
package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/s3"
	"github.com/sealane-dev/sealane/internal/task/transfer/file"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

type system struct {
	source       *source.Source
	client       *minio.Core
	free         func()
	bucket, root string
}

// Open returns the files under a source's folder.
func Open(_ context.Context, s *source.Source) (file.System, error) {
	client, free, err := s3.Open(s)
	bucket, root := s3.Place(s)
	return &system{s, client, free, bucket, root}, err
}

func (s *system) Close() { s.free() }

// key never leads out of the source's folder.
func (s *system) key(name string) string { return path.Join("/", s.root, path.Join("/", name))[1:] }

func (s *system) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, s3.Explain(s.source, err))
}

func (s *system) List(ctx context.Context, folder string) (entries []file.Entry, err error) {
	prefix := strings.TrimPrefix(s.key(folder)+"/", "/")
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return nil, s.explain(folder, object.Err)
		}
		if name, isFolder := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix), "/"); name != "" {
			entries = append(entries, file.Entry{Name: name, Folder: isFolder})
		}
	}
	return entries, ctx.Err()
}

func (s *system) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	body, info, _, err := s.client.GetObject(ctx, s.bucket, s.key(name), minio.GetObjectOptions{})
	return body, info.Size, s.explain(name, err)
}

func (s *system) Remove(ctx context.Context, name string) error {
	return s.explain(name, s.client.RemoveObject(ctx, s.bucket, s.key(name), minio.RemoveObjectOptions{}))
}

func (s *system) Create(ctx context.Context, name string, job *rows.Job) (file.Draft, error) {
	if job.Resumed {
		if err := s.client.RemoveIncompleteUpload(ctx, s.bucket, s.key(name)); err != nil {
			fmt.Fprintf(job.Log, "an earlier attempt's upload may be left: %v\n", s.explain(name, err))
		}
	}
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, s.key(name), minio.PutObjectOptions{})
	if err != nil {
		return nil, s.explain(name, err)
	}
	return &draft{system: s, ctx: ctx, name: name, id: id}, nil
}

type draft struct {
	*system
	ctx      context.Context
	name, id string
	buffer   []byte
	parts    []minio.CompletePart
}

// Write makes parts of 8 MiB, and 8 more with each thousand, as S3 takes ten thousand.
func (d *draft) Write(p []byte) (int, error) {
	if d.buffer = append(d.buffer, p...); len(d.buffer) < (1+len(d.parts)/1000)*8<<20 {
		return len(p), nil
	}
	return len(p), d.send()
}

func (d *draft) send() error {
	sum := md5.Sum(d.buffer)
	part, err := d.client.PutObjectPart(d.ctx, d.bucket, d.key(d.name), d.id, len(d.parts)+1, bytes.NewReader(d.buffer), int64(len(d.buffer)),
		minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum[:]), DisableContentSha256: true})
	d.buffer, d.parts = d.buffer[:0], append(d.parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag})
	return d.explain(d.name, err)
}

func (d *draft) Publish() error {
	if len(d.buffer) > 0 || len(d.parts) == 0 {
		if err := d.send(); err != nil {
			return err
		}
	}
	_, err := d.client.CompleteMultipartUpload(d.ctx, d.bucket, d.key(d.name), d.id, d.parts, minio.PutObjectOptions{})
	if err == nil {
		d.id = ""
	}
	return d.explain(d.name, err)
}

func (d *draft) Discard() {
	if d.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(d.ctx), 10*time.Second)
		defer cancel()
		_ = d.client.AbortMultipartUpload(ctx, d.bucket, d.key(d.name), d.id)
	}
}
