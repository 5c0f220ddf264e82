package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/sealane-dev/sealane/internal/source/spark"
	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/task/remote"
)

func (s *submission) job() (remote.Job, error) {
	switch s.manager {
	case spark.YARN:
		return s.onYARN(), nil
	case spark.Kubernetes:
		return s.onKubernetes()
	case spark.Standalone:
		return s.onStandalone()
	}
	return remote.Job{}, fmt.Errorf("source %q has a local master, which has no cluster mode", s.source.Name)
}

// handOver runs spark-submit, and copies its output to also.
func (s *submission) handOver(ctx context.Context, also io.Writer) error {
	command, err := s.command(ctx, "cluster")
	if err != nil {
		return remote.Refused(err)
	}
	if err = s.host.ExecTo(ctx, io.MultiWriter(s.host, also), command...); err == nil {
		return nil
	}
	if _, ran := errors.AsType[*task.ExitError](err); ran || ctx.Err() != nil {
		return errors.New("spark-submit: " + err.Error()) // not the task's own exit status
	}
	return remote.Refused(err)
}

// A head is the start of what a command prints.
type head struct{ text []byte }

func (h *head) Write(p []byte) (int, error) {
	const limit = 256 << 10
	h.text = append(h.text, p[:min(len(p), limit-len(h.text))]...)
	return len(p), nil
}

// ask runs a command whose output belongs in the log only if it fails.
func (s *submission) ask(ctx context.Context, command ...string) (string, error) {
	var out head
	err := s.host.ExecTo(ctx, &out, command...)
	if err != nil {
		_, _ = s.host.Write(out.text)
		err = errors.New(command[0] + ": " + err.Error())
	}
	return string(out.text), err
}

// match returns the first group of a pattern's first match, or "".
func match(pattern, text string) string {
	if groups := regexp.MustCompile(pattern).FindStringSubmatch(text); groups != nil {
		return groups[1]
	}
	return ""
}

// onYARN tags the application with its name, and uses the program yarn.
func (s *submission) onYARN() remote.Job {
	const idPattern = `application_\d+_\d+`
	return remote.Job{
		Submit: func(ctx context.Context, name string) (string, error) {
			if _, err := s.ask(ctx, "yarn", "version"); err != nil {
				return "", remote.Refused(fmt.Errorf("%w; cluster mode needs Hadoop's yarn on the worker's PATH, to follow and stop the application", err))
			}
			s.conf["spark.yarn.submit.waitAppCompletion"] = "false"
			s.conf["spark.yarn.tags"] = strings.TrimPrefix(s.conf["spark.yarn.tags"]+","+name, ",")
			id := newFinder(idPattern)
			if err := s.handOver(ctx, id); err != nil {
				return "", err
			}
			if id.found == "" {
				return "", errors.New("spark-submit logged no application id")
			}
			return id.found, nil
		},
		Find: func(ctx context.Context, name string) (string, error) {
			list, err := s.ask(ctx, "yarn", "application", "-list", "-appStates", "ALL", "-appTags", name)
			id := match(`(?m)^\s*(`+idPattern+`)\s`, list)
			if err == nil && id == "" {
				err = remote.ErrNotFound
			}
			return id, err
		},
		Poll: func(ctx context.Context, id string) (remote.Status, error) {
			report, err := s.ask(ctx, "yarn", "application", "-status", id)
			field := func(name string) string { return match(`(?m)^\s*`+name+` : (.*)`, report) }
			switch state, final := field("State"), field("Final-State"); {
			case state == "" && strings.Contains(report, "doesn't exist in RM"):
				return remote.Status{}, remote.ErrNotFound
			case state == "":
				return remote.Status{}, cmp.Or(err, errors.New("yarn printed no state"))
			case state == "FINISHED" || state == "FAILED" || state == "KILLED":
				text := strings.TrimSpace(fmt.Sprintf("%s %.300s", final, field("Diagnostics")))
				return remote.Status{Text: text + " (yarn logs -applicationId " + id + ")", Over: true, Failed: final != "SUCCEEDED"}, nil
			default:
				return remote.Status{Text: state + " " + field("Tracking-URL")}, nil
			}
		},
		Stop: func(ctx context.Context, id string) error {
			_, err := s.ask(ctx, "yarn", "application", "-kill", id)
			return err
		},
	}
}

// onKubernetes gives the driver's pod the job's name. Its id is NAMESPACE:POD.
func (s *submission) onKubernetes() (remote.Job, error) {
	namespace := s.conf["spark.kubernetes.namespace"]
	if namespace == "" {
		return remote.Job{}, errors.New("set spark.kubernetes.namespace under conf, of the task or its source, so that the driver can be found")
	}
	base, err := s.base()
	poll := func(ctx context.Context, id string) (remote.Status, error) {
		report, err := s.ask(ctx, append(base, "--status", id)...)
		phase := match(`(?m)^\s*phase: (\w+)`, report)
		switch {
		case phase != "":
			return remote.Status{Text: phase, Over: phase == "Succeeded" || phase == "Failed", Failed: phase == "Failed"}, nil
		case strings.Contains(report, "Application not found"):
			return remote.Status{}, remote.ErrNotFound
		}
		return remote.Status{}, cmp.Or(err, errors.New("spark-submit --status printed no phase"))
	}
	return remote.Job{
		Submit: func(ctx context.Context, name string) (string, error) {
			s.conf["spark.kubernetes.submission.waitAppCompletion"] = "false"
			s.conf["spark.kubernetes.driver.pod.name"] = name
			return namespace + ":" + name, s.handOver(ctx, io.Discard)
		},
		Find: func(ctx context.Context, name string) (string, error) {
			_, err := poll(ctx, namespace+":"+name)
			return namespace + ":" + name, err
		},
		Poll: poll,
		Stop: func(ctx context.Context, id string) error {
			_, err := s.ask(ctx, append(base, "--kill", id)...)
			return err
		},
	}, err
}
