package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

const (
	maxBody      = 16 << 20
	maxRedirects = 10
)

// A Client sends requests to one source, or to plain URLs.
type Client struct {
	source    *source.Source
	base      *url.URL // nil without a source
	transport *http.Transport
	secrets   *strings.Replacer
}

// NewClient takes nil for a client of plain URLs.
func NewClient(s *source.Source) (c *Client, err error) {
	c = &Client{source: s, secrets: strings.NewReplacer(), transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: network.ConnectTimeout}).DialContext,
		TLSHandshakeTimeout: network.ConnectTimeout,
		// The library sends a request again only on a reused connection, or over
		// HTTP/2, which a dialer of our own turns off.
		DisableKeepAlives: true,
	}}
	if s == nil {
		return c, nil
	}
	c.base = &url.URL{Scheme: "http", Host: s.Address(), Path: "/" + s.Path}
	if mode := network.TLSMode(s, map[string]string{"https": "true"}[s.Scheme]); mode != "" {
		c.base.Scheme = "https"
		c.transport.TLSClientConfig, err = network.TLS(s, mode)
	}
	given, _ := url.Parse(s.URL) // as it has before
	c.base.RawPath = given.RawPath

	secrets := s.Secrets()
	if s.User+s.Password != "" {
		secrets = append(secrets, basic(s))
	}
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "xxxxx", url.QueryEscape(secret), "xxxxx")
	}
	c.secrets = strings.NewReplacer(pairs...)
	return c, err
}

func basic(s *source.Source) string {
	return base64.StdEncoding.EncodeToString([]byte(s.User + ":" + s.Password))
}

// Hide takes the source's secrets out of text that its service sent.
func (c *Client) Hide(text string) string { return c.secrets.Replace(text) }

// A Request is ready to send.
type Request struct {
	Method string
	// URL is absolute without a source, and else what follows the source's path.
	URL    string
	Query  url.Values // added to the URL's own
	Header http.Header
	Body   []byte
	// Follow allows redirects, which send the request again.
	Follow bool
}

// A Reply has been read to its end.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	client *Client
}

// String gives the status and the start of the body, in one line without secrets.
func (r *Reply) String() string {
	body := r.client.Hide(string(r.Body))
	body = strings.Join(strings.Fields(fmt.Sprintf("%.300s", body)), " ")
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", r.Status, http.StatusText(r.Status), strings.ToValidUTF8(body, "?")), ": ")
}

// ErrNotSent is wrapped if no byte of a request left this machine.
var ErrNotSent = errors.New("the request was not sent")

// Do returns whatever reply there is, also one with a bad status.
func (c *Client) Do(ctx context.Context, r Request) (*Reply, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := c.build(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, withoutURL(err))
	}
	client := http.Client{Transport: signer{c}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Any header may be a credential.
		sameOrigin := next.URL.Scheme == request.URL.Scheme && strings.EqualFold(next.URL.Host, request.URL.Host)
		if !r.Follow || len(via) > maxRedirects || !sameOrigin && (c.source != nil || len(r.Header) > 0) {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer")
		return nil
	}}
	response, err := client.Do(request)
	switch err = withoutURL(err); {
	case err == nil:
	case connected.Load():
		return nil, fmt.Errorf("no reply from %s: %s", request.URL.Host, c.Hide(err.Error()))
	case c.source != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotSent, network.Explain(c.source, "", err))
	default:
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	defer response.Body.Close()
	reply := &Reply{Status: response.StatusCode, Header: response.Header, client: c}
	if reply.Body, err = io.ReadAll(io.LimitReader(response.Body, maxBody+1)); err != nil {
		return nil, fmt.Errorf("read the reply from %s: %w", request.URL.Host, err)
	}
	if len(reply.Body) > maxBody {
		return nil, fmt.Errorf("the reply from %s is over the limit of %d MiB; ask for less, or download it in a shell task", request.URL.Host, maxBody>>20)
	}
	return reply, nil
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func (c *Client) build(ctx context.Context, r Request) (*http.Request, error) {
	target := r.URL
	if c.base != nil && (target == "" || target[0] == '?') {
		target = c.base.String() + target
	} else if c.base != nil {
		target = strings.TrimSuffix(c.base.String(), "/") + "/" + strings.TrimPrefix(target, "/")
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, target, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	addQuery(request.URL, r.Query)
	if r.Header != nil {
		request.Header = r.Header
	}
	request.Host = cmp.Or(r.Header.Get("Host"), request.Host)
	return request, nil
}

// addQuery leaves the URL's own query as it was written, since it may be signed.
func addQuery(u *url.URL, query url.Values) {
	if u.RawQuery != "" && len(query) > 0 {
		u.RawQuery += "&"
	}
	u.RawQuery += query.Encode()
}

// A signer adds credentials below the http.Client, so that they are in none of its errors.
type signer struct{ *Client }

func (c signer) RoundTrip(r *http.Request) (*http.Response, error) {
	if s := c.source; s != nil {
		r = r.Clone(r.Context())
		if s.User+s.Password != "" {
			r.Header.Set("Authorization", "Basic "+basic(s))
		}
		switch token, header, query := s.Options["token"], s.Options["token_header"], s.Options["token_query"]; {
		case header != "":
			r.Header.Set(header, token)
		case query != "":
			addQuery(r.URL, url.Values{query: {token}})
		case token != "":
			r.Header.Set("Authorization", "Bearer "+token)
		}
	}
	return c.transport.RoundTrip(r)
}
