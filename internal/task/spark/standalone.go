package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/sealane-dev/sealane/internal/source/spark"
	"github.com/sealane-dev/sealane/internal/source/web"
	"github.com/sealane-dev/sealane/internal/task/remote"
)

// A masters is the REST servers of a standalone cluster. They are what
// spark-submit --status and --kill call, though it prints their answers only
// at some log levels.
type masters struct {
	client    *web.Client
	addresses []string
}

type answer struct {
	Action, Message, DriverState string
	Success                      bool
}

// ask returns the answer of the master that leads.
func (m masters) ask(ctx context.Context, method, path string) (a answer, err error) {
	for _, address := range m.addresses {
		var reply *web.Reply
		if reply, err = m.client.Do(ctx, web.Request{Method: method, URL: "http://" + address + "/v1/submissions/" + path}); err != nil {
			continue
		}
		if a = (answer{}); json.Unmarshal(reply.Body, &a) != nil || reply.Status != http.StatusOK || a.Action == "" {
			err = fmt.Errorf("%s replies %s", address, reply)
		} else if strings.Contains(a.Message, "Current state is not alive") {
			err = fmt.Errorf("%s is on standby", address)
		} else {
			return a, nil
		}
	}
	return a, err
}

func (m masters) poll(ctx context.Context, id string) (remote.Status, error) {
	a, err := m.ask(ctx, http.MethodGet, "status/"+id)
	if err == nil && !a.Success {
		err = remote.ErrNotFound
	}
	failed := a.DriverState == "FAILED" || a.DriverState == "KILLED" || a.DriverState == "ERROR"
	text := strings.Join(strings.Fields(fmt.Sprintf("%s %.300s", a.DriverState, a.Message)), " ")
	return remote.Status{Text: text, Over: failed || a.DriverState == "FINISHED", Failed: failed}, err
}

// onStandalone has no Find, as a master knows its drivers only by the ids it gave them.
func (s *submission) onStandalone() (remote.Job, error) {
	if s.Python != "" {
		return remote.Job{}, errors.New("a standalone cluster runs Python only in client mode; give the task deploy_mode: client")
	}
	client, err := web.NewClient(nil)
	m := masters{client: client}
	for _, address := range spark.Masters(s.source) {
		host, _, _ := net.SplitHostPort(address) // as it has before
		m.addresses = append(m.addresses, net.JoinHostPort(host, s.source.Option("rest_port", "6066")))
	}
	return remote.Job{
		Submit: func(ctx context.Context, _ string) (string, error) {
			if _, err := m.ask(ctx, http.MethodGet, "status/driver-0"); err != nil {
				return "", remote.Refused(fmt.Errorf("%w; cluster mode needs the master's REST server: start it with spark.master.rest.enabled, and check rest_port", err))
			}
			s.master, s.conf["spark.master.rest.enabled"] = "spark://"+strings.Join(m.addresses, ","), "true"
			id := newFinder(`driver-\d{14}-\d+`)
			err := s.handOver(ctx, id)
			if id.found != "" {
				return id.found, nil
			} else if err == nil {
				err = errors.New("spark-submit logged no driver id; set the log level of org.apache.spark.deploy.rest to INFO")
			}
			return "", err
		},
		Poll: m.poll,
		Stop: func(ctx context.Context, id string) error {
			_, err := m.ask(ctx, http.MethodPost, "kill/"+id)
			return err
		},
	}, err
}
