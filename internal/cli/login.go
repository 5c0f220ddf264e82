package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sealane-dev/sealane/internal/api"
	"github.com/sealane-dev/sealane/internal/control"
)

// logins are kept in the data folder.
type logins struct {
	Current string            `json:"current"` // the server that was signed in to last
	Tokens  map[string]string `json:"tokens"`  // by server
}

func loginsFile(data string) string { return filepath.Join(data, "logins.json") }

func readLogins(data string) (logins, error) {
	known := logins{Tokens: map[string]string{}}
	text, err := os.ReadFile(loginsFile(data))
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	} else if err == nil && json.Unmarshal(text, &known) != nil {
		err = fmt.Errorf("%s is damaged; remove it, and sign in again", loginsFile(data))
	}
	return known, err
}

func (s *session) changeLogins(change func(*logins) error) error {
	data, err := s.dataDir()
	if err != nil {
		return err
	}
	known, err := readLogins(data)
	if err != nil {
		return err
	}
	if err := change(&known); err != nil {
		return err
	}
	text, err := json.Marshal(known)
	return cmp.Or(err, os.MkdirAll(data, 0o700), os.WriteFile(loginsFile(data), text, 0o600))
}

func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return usage("the server's address is not valid; write it like https://sealane.example.com or http://127.0.0.1:8470")
	}
	return nil
}

func (a *app) loginCommands() []*cobra.Command {
	var name string
	login := a.client("login URL", "Sign in to a server, and use it from now on", func(s *session, args []string) error {
		return s.login(args[0], name)
	})
	login.Long = "Sign in to a server, and use it from now on. The password is asked for, or read from standard input."
	login.Flags().StringVarP(&name, "user", "u", "admin", "the `name` to sign in with")
	return []*cobra.Command{
		login,
		a.client("logout [URL]", "End a login", func(s *session, args []string) error { return s.logout(args[0]) }),
		a.client("whoami", "Say which server commands go to, and as whom", func(s *session, _ []string) error {
			actor, err := api.Whoami.Call(s.ctx, s.api, api.None{})
			return s.show(identity{s.url, actor.Name}, err, func() { s.did("%s", actor.Name) })
		}),
	}
}

type identity struct {
	URL  string `json:"url"`
	Name string `json:"name,omitempty"`
}

// with returns a client for one server and token, whatever the environment says.
func (s *session) with(url, token string) api.Client {
	s.url = url
	return api.Client{Find: func() (string, string, error) { return url, token, nil }}
}

func (s *session) login(url, name string) error {
	url = strings.TrimRight(url, "/")
	if err := checkURL(url); err != nil {
		return err
	}
	password, err := readSecret("Password of " + name)
	if err != nil {
		return err
	}
	granted, err := api.Login.Call(s.ctx, s.with(url, ""), api.With[api.Credentials]{Body: api.Credentials{Name: name, Password: password}})
	if err == nil {
		err = s.changeLogins(func(known *logins) error {
			known.Current, known.Tokens[url] = url, granted.Token
			return nil
		})
	}
	return s.done(identity{url, name}, err, "Signed in as %s", name)
}

func readSecret(prompt string) (string, error) {
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprintf(os.Stderr, "%s: ", prompt)
		defer fmt.Fprintln(os.Stderr)
		password, err := term.ReadPassword(stdin)
		return string(password), err
	}
	line, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}

// logout forgets the token even if the server is gone for good.
func (s *session) logout(url string) error {
	var token string
	err := s.changeLogins(func(known *logins) error {
		url = cmp.Or(strings.TrimRight(url, "/"), known.Current)
		if token = known.Tokens[url]; token == "" {
			return usage("there is no such login to end")
		}
		if delete(known.Tokens, url); known.Current == url {
			known.Current = ""
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = api.Logout.Call(s.ctx, s.with(url, token), api.None{})
	if err != nil && control.Classify(err).Code != control.Unauthenticated {
		return fmt.Errorf("the token is forgotten here, but stays good until it expires: %w", err)
	}
	return s.done(identity{URL: url}, nil, "Signed out")
}
