// Package odps is the kind of source for a MaxCompute (ODPS) project. A bulk load
// reads one, and a script can be given its settings.
package odps

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
	"github.com/sealane-dev/sealane/internal/source/web"
)

// Kind is the odps kind of source.
var Kind = &source.Kind{
	Name:    "odps",
	Schemes: []string{"odps", "maxcompute"},
	Example: "odps://access_id:access_key@endpoint/project",
	Port:    "443",
	Options: network.TLSOptions("true", "skip-verify", "false"),
	Check:   check,
	Test:    test,
}

func check(s *source.Source) error {
	if s.User == "" || s.Password == "" || s.Path == "" || strings.Contains(s.Path, "/") {
		return errors.New("its URL needs an AccessKey and a project; write it like " + s.Kind.Example)
	}
	return network.CheckTLS(s)
}

// test asks for the project's description, which any of its members may see.
func test(ctx context.Context, s *source.Source) (string, error) {
	// Without the key, which signs a request and must never be sent.
	endpoint := *s
	endpoint.Scheme, endpoint.User, endpoint.Password, endpoint.Path, endpoint.URL = "https", "", "", "api", ""
	if s.Options["tls"] == "false" {
		endpoint.Scheme, endpoint.Options = "http", nil
	}
	client, err := web.NewClient(&endpoint)
	if err != nil {
		return "", err
	}
	date := time.Now().UTC().Format(http.TimeFormat)
	signature := hmac.New(sha1.New, []byte(s.Password))
	fmt.Fprintf(signature, "GET\n\n\n%s\n/projects/%s", date, s.Path)
	reply, err := client.Do(ctx, web.Request{Method: http.MethodGet, URL: "projects/" + url.PathEscape(s.Path), Header: http.Header{
		"Date": {date}, "Authorization": {"ODPS " + s.User + ":" + base64.StdEncoding.EncodeToString(signature.Sum(nil))},
	}})
	switch {
	case err != nil:
		return "", err
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		return "", network.Explain(s, network.WrongPassword, errors.New(reply.String()))
	case reply.Status != http.StatusOK:
		return "", fmt.Errorf("MaxCompute does not show project %q; check its name and the endpoint's region: %s", s.Path, reply)
	}
	return "MaxCompute project " + s.Path, nil
}
