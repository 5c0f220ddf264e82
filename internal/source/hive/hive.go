// Package hive is the kind of source that speaks HiveServer2's Thrift protocol,
// as Hive and the Spark Thrift server do.
package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/beltran/gohive/hiveserver"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the hive kind of source.
var Kind = &source.Kind{
	Name:    "hive",
	Schemes: []string{"hive", "hive2", "sparksql"},
	Example: "hive://user:password@host:10000/database",
	Port:    "10000",
	Options: append(network.TLSOptions("true", "false", "skip-verify"),
		source.Option{Name: "transport", Values: []string{"sasl", "nosasl", "http"}}, source.Option{Name: "http_path"}),
	Check: func(s *source.Source) error {
		if s.Options["http_path"] != "" && s.Options["transport"] != "http" {
			return errors.New("http_path needs transport=http; add that, or remove it")
		}
		return network.CheckTLS(s)
	},
	Test: test,
}

// A Session runs one statement at a time, and must be closed.
type Session struct {
	client *hiveserver.TCLIServiceClient
	handle *hiveserver.TSessionHandle
	// life is the context of every call. A call that is cut short breaks the
	// connection, so a caller's context ends it only if the server is slow to answer.
	life   context.Context
	hangUp context.CancelFunc
}

// patience is how long the server has to stop a statement, or close a session.
// It may hold a question about a statement's state for five seconds.
const patience = 20 * time.Second

// Connect returns a session, or an error that names the cause.
func Connect(ctx context.Context, s *source.Source) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	h := new(Session)
	h.life, h.hangUp = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, h.hangUp)()
	err := h.open(s)
	if err == nil {
		return h, nil
	}
	h.hangUp()
	var cause string
	switch text := err.Error(); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, errRefused), strings.Contains(text, "HTTP Response code: 401"):
		cause = network.WrongPassword
	case strings.Contains(text, "SCHEMA_NOT_FOUND"), strings.Contains(text, "NoSuchDatabase"), strings.Contains(text, "does not exist"):
		cause = network.UnknownDatabase
	}
	return nil, network.Explain(s, cause, err)
}

func (h *Session) open(s *source.Source) error {
	// A server that checks neither still wants both.
	user, password := cmp.Or(s.User, "anonymous"), cmp.Or(s.Password, "anonymous")
	config := &thrift.TConfiguration{MaxFrameSize: thrift.DEFAULT_MAX_MESSAGE_SIZE}
	transport, err := dial(h.life, s, user, password, config)
	if err != nil {
		return err
	}
	h.client = hiveserver.NewTCLIServiceClientFactory(transport, thrift.NewTBinaryProtocolFactoryConf(config))
	request := &hiveserver.TOpenSessionReq{
		ClientProtocol: hiveserver.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6, // the first that sends rows by column
		Username:       &user,
		Password:       &password,
		// Or Hive would put the table's name before each column's.
		Configuration: map[string]string{"set:hiveconf:hive.resultset.use.unique.column.names": "false"},
	}
	if s.Path != "" {
		request.Configuration["use:database"] = s.Path
	}
	opened, err := checked(h.client.OpenSession(h.life, request))
	if err == nil {
		h.handle = opened.SessionHandle
	}
	return err
}

// checked turns a reply that reports a failure into an error.
func checked[R interface{ GetStatus() *hiveserver.TStatus }](reply R, err error) (R, error) {
	if err != nil {
		return reply, err
	}
	if status := reply.GetStatus(); status.StatusCode > hiveserver.TStatusCode_STILL_EXECUTING_STATUS {
		err = failure(cmp.Or(status.GetErrorMessage(), status.StatusCode.String()))
	}
	return reply, err
}

// failure leaves out the server's stack trace.
func failure(message string) error {
	message, _, _ = strings.Cut(message, "\n\tat ")
	return errors.New(strings.TrimSpace(message))
}

// Close ends the session, with all its settings and temporary views.
func (h *Session) Close() {
	defer h.hangUp()
	defer time.AfterFunc(patience, h.hangUp).Stop()
	_, _ = h.client.CloseSession(h.life, &hiveserver.TCloseSessionReq{SessionHandle: h.handle})
}

func test(ctx context.Context, s *source.Source) (string, error) {
	h, err := Connect(ctx, s)
	if err != nil {
		return "", err
	}
	defer h.Close()
	defer context.AfterFunc(ctx, h.hangUp)()
	var words []string
	for _, topic := range []hiveserver.TGetInfoType{hiveserver.TGetInfoType_CLI_DBMS_NAME, hiveserver.TGetInfoType_CLI_DBMS_VER} {
		info, err := checked(h.client.GetInfo(h.life, &hiveserver.TGetInfoReq{SessionHandle: h.handle, InfoType: topic}))
		if err != nil {
			return "", fmt.Errorf("ask for the server's version: %w", err)
		}
		words = append(words, info.InfoValue.GetStringValue())
	}
	return strings.Join(words, " "), nil
}
