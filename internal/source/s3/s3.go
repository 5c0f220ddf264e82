// Package s3 is the kind of source that is a bucket of S3, OSS or their like.
// Its keys come from its URL alone: never from the worker's environment, files
// or a metadata service.
package s3

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the s3 kind of source.
var Kind = &source.Kind{
	Name:    "s3",
	Schemes: []string{"s3", "oss"},
	Example: "s3://key:secret@s3.eu-west-1.amazonaws.com/bucket/folder",
	Options: append(network.TLSOptions("true", "false", "skip-verify"), source.Option{Name: "region"},
		source.Option{Name: "style", Values: []string{"path", "host"}}, source.Option{Name: "token", Secret: true}),
	Check: func(s *source.Source) error {
		if bucket, _ := Place(s); bucket == "" {
			return errors.New("its URL names no bucket; write the service's host, then the bucket, as in s3://key:secret@s3.amazonaws.com/bucket")
		}
		return network.CheckTLS(s)
	},
	Test: test,
}

// Place returns the source's bucket, and the folder in it that paths start from.
func Place(s *source.Source) (bucket, folder string) {
	bucket, folder, _ = strings.Cut(s.Path, "/")
	return bucket, folder
}

// Open returns a client, and what frees its connections. It sends nothing.
func Open(s *source.Source) (*minio.Core, func(), error) {
	config, err := network.TLS(s, network.TLSMode(s, "true"))
	if err != nil {
		return nil, nil, err
	}
	transport, err := minio.DefaultTransport(false)
	if err != nil {
		return nil, nil, err
	}
	transport.TLSClientConfig = config
	style := s.Options["style"]
	if s.Scheme == "oss" && net.ParseIP(s.Host) == nil {
		style = cmp.Or(style, "host") // the only one that OSS takes
	}
	client, err := minio.NewCore(s.Address(), &minio.Options{
		Creds:  credentials.NewStaticV4(s.User, s.Password, s.Options["token"]),
		Secure: config != nil, Transport: transport, Region: s.Options["region"],
		BucketLookup: map[string]minio.BucketLookupType{"path": minio.BucketLookupPath, "host": minio.BucketLookupDNS}[style],
	})
	return client, transport.CloseIdleConnections, err
}

// Explain names the source, and the cause of a request's failure.
func Explain(s *source.Source, err error) error {
	if err == nil {
		return nil
	}
	code := minio.ToErrorResponse(err).Code
	if code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" {
		code = "the key or secret was refused"
	}
	return network.Explain(s, code, err)
}

func test(ctx context.Context, s *source.Source) (string, error) {
	client, free, err := Open(s)
	if err != nil {
		return "", err
	}
	defer free()
	bucket, folder := Place(s)
	for object := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: folder, MaxKeys: 1}) {
		err = object.Err
		break
	}
	return "bucket " + bucket, Explain(s, cmp.Or(err, ctx.Err()))
}
