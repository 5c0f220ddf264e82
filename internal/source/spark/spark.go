// Package spark is the kind of source that says where and how spark-submit
// runs applications. Its URL is Spark's own master after "spark:", as in
// spark:yarn or spark:local[2], or just spark://host:7077.
package spark

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// Kind is the spark kind of source.
var Kind = &source.Kind{
	Name:    "spark",
	Schemes: []string{"spark"},
	Example: "spark:yarn?deploy_mode=cluster",
	NoHost:  true,
	Options: []source.Option{
		{Name: "deploy_mode", Values: []string{"client", "cluster"}},
		{Name: "home"}, {Name: "rest_port"}, {Name: "conf"}, {Name: "secret_conf", Secret: true},
	},
	Check: check,
	Test:  test,
}

// A Manager is what gives an application its machines.
type Manager int

// The managers. Local is none.
const (
	Local Manager = iota
	Standalone
	YARN
	Kubernetes
)

// Master returns the value for --master.
func Master(s *source.Source) (string, Manager) {
	switch {
	case strings.HasPrefix(s.URL[len(s.Scheme):], "://"):
		return "spark://" + s.Path, Standalone
	case s.Path == "yarn":
		return s.Path, YARN
	case strings.HasPrefix(s.Path, "k8s://"):
		return s.Path, Kubernetes
	}
	return s.Path, Local
}

// Masters returns the addresses of a standalone cluster's masters.
func Masters(s *source.Source) []string { return strings.Split(s.Path, ",") }

// Submit returns the spark-submit program.
func Submit(s *source.Source) string {
	if home := s.Options["home"]; home != "" {
		return filepath.Join(home, "bin", "spark-submit")
	}
	return "spark-submit"
}

// Conf returns the settings in the option conf or secret_conf. A value may hold
// spaces, so a setting ends only where the next key begins.
func Conf(s *source.Source, option string) map[string]string {
	conf, key := map[string]string{}, ""
	for word := range strings.SplitSeq(s.Options[option], " ") {
		if name, value, assigns := strings.Cut(word, "="); assigns && strings.HasPrefix(name, "spark.") {
			key, conf[name] = name, value
		} else if key != "" || word != "" {
			conf[key] += " " + word
		}
	}
	return conf
}

// CheckKey refuses a key that Spark would ignore, or that is set another way.
func CheckKey(key string) error {
	switch key {
	case "spark.master", "spark.submit.deployMode":
		return fmt.Errorf("%s comes from the source's URL and deploy_mode; remove it", key)
	case "spark.yarn.submit.waitAppCompletion", "spark.kubernetes.submission.waitAppCompletion",
		"spark.standalone.submit.waitAppCompletion", "spark.kubernetes.driver.pod.name", "spark.master.rest.enabled":
		return fmt.Errorf("the task sets %s itself, in order to follow the application; remove it", key)
	}
	if !strings.HasPrefix(key, "spark.") || strings.ContainsAny(key, "= \t\r\n") {
		return errors.New("each setting is named like spark.executor.memory")
	}
	return nil
}

func check(s *source.Source) error {
	_, manager := Master(s)
	if manager == Local && !regexp.MustCompile(`^local(\[(\*|\d+)(,\d+)?\])?$`).MatchString(s.Path) {
		return errors.New("its master is one of spark:local[*], spark:yarn, spark://host:7077 and spark:k8s://https://host:6443")
	}
	if manager == Local && s.Options["deploy_mode"] == "cluster" {
		return errors.New("a local master has no cluster mode; remove deploy_mode")
	}
	if manager == Standalone {
		for _, address := range Masters(s) {
			if _, _, err := net.SplitHostPort(address); err != nil {
				return errors.New("each of its masters is host:port, as in spark://one:7077,two:7077")
			}
		}
	}
	if port, given := s.Options["rest_port"]; given {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || manager != Standalone {
			return errors.New("rest_port is the number of a standalone master's REST port, such as 6066")
		}
	}
	for _, option := range []string{"conf", "secret_conf"} {
		for key := range Conf(s, option) {
			if err := CheckKey(key); err != nil {
				return fmt.Errorf("%s: %w", option, err)
			}
		}
	}
	s.Within = slices.Sorted(maps.Values(Conf(s, "secret_conf")))
	return nil
}

// test starts no application, which would take a place on the cluster.
func test(ctx context.Context, s *source.Source) (string, error) {
	program, err := exec.LookPath(Submit(s))
	if err != nil {
		return "", fmt.Errorf("source %q: %w; install Spark on the worker, and name its folder with the option home", s.Name, err)
	}
	var addresses []string
	switch master, manager := Master(s); manager {
	case Standalone:
		addresses = Masters(s)
	case Kubernetes:
		if server, err := url.Parse(strings.TrimPrefix(master, "k8s://")); err == nil && server.Port() != "" {
			addresses = []string{server.Host}
		}
	}
	for _, address := range addresses {
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return fmt.Sprintf("%s is installed, and %s answers", program, address), conn.Close()
		}
		place := *s
		place.Host, place.Port, _ = net.SplitHostPort(address)
		err = network.Explain(&place, "", err)
	}
	return program + " is installed; no cluster was contacted", err
}
