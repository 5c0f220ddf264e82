// Package hdfs is the kind of source that is a folder of HDFS, reached through
// one NameNode, with simple authentication.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the hdfs kind of source.
var Kind = &source.Kind{
	Name:    "hdfs",
	Schemes: []string{"hdfs"},
	Example: "hdfs://user@namenode:8020/folder",
	Port:    "8020",
	Options: []source.Option{{Name: "datanodes", Values: []string{"address", "hostname"}}},
	Check: func(s *source.Source) error {
		if s.Password != "" {
			return errors.New("HDFS takes no password; remove it")
		}
		return nil
	},
	Test: test,
}

// Connect returns a client that works until ctx has ended, and a little longer
// for its caller to tidy up.
func Connect(ctx context.Context, s *source.Source) (*hdfs.Client, error) {
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, hangUp) })
	dial := func(_ context.Context, kind, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: network.ConnectTimeout}).DialContext(life, kind, address)
		if err == nil {
			context.AfterFunc(life, func() { conn.Close() })
		}
		return conn, err
	}
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{s.Address()}, User: cmp.Or(s.User, "sealane"), UseDatanodeHostname: s.Options["datanodes"] == "hostname",
		NamenodeDialFunc: dial, DatanodeDialFunc: dial,
	})
	if err != nil {
		return nil, network.Explain(s, "", err)
	}
	return client, nil
}

func test(ctx context.Context, s *source.Source) (string, error) {
	client, err := Connect(ctx, s)
	if err != nil {
		return "", err
	}
	defer client.Close()
	_, err = client.Stat("/" + s.Path)
	return "HDFS", err
}
