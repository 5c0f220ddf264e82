// Package web is the kind of source that speaks HTTP, and a client for it.
//
// The client sends each request once, and a source's credentials only to that
// source's own scheme, host and port. No error of its holds a secret, or the
// path or query of a URL. The caller bounds the wait for a reply.
package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the http kind of source.
var Kind = &source.Kind{
	Name:    "http",
	Schemes: []string{"http", "https"},
	Example: "https://user:password@host/base/path",
	Options: append(network.TLSOptions("true", "skip-verify"),
		source.Option{Name: "token", Secret: true}, source.Option{Name: "token_header"}, source.Option{Name: "token_query"}),
	Check: check,
	Test:  Test,
}

func check(s *source.Source) error {
	token, header, query := s.Options["token"], s.Options["token_header"], s.Options["token_query"]
	switch {
	case s.Scheme == "http" && network.TLSMode(s, "") != "":
		return errors.New("TLS options need https://")
	case token == "" && header+query != "", header != "" && query != "":
		return errors.New("give token with at most one of token_header and token_query")
	case token != "" && header+query == "" && s.User+s.Password != "":
		return errors.New("both the user and the token would go in the Authorization header; remove one, or set token_header")
	case header != "" && !httpguts.ValidHeaderFieldName(header), !httpguts.ValidHeaderFieldValue(token):
		return errors.New("token or token_header holds a character that no header may")
	}
	return network.CheckTLS(s)
}

// Test takes any reply as a sign of life, since few services have a page at their base.
func Test(ctx context.Context, s *source.Source) (string, error) {
	client, err := NewClient(s)
	if err != nil {
		return "", err
	}
	reply, err := client.Do(ctx, Request{Method: http.MethodGet})
	if err != nil {
		return "", err
	}
	if reply.Status == http.StatusUnauthorized {
		return "", network.Explain(s, network.WrongPassword, errors.New(reply.String()))
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", reply.Status, reply.Header.Get("Server"))), nil
}
