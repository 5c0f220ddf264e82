package api

import (
	"net/http"
	"strings"

	"github.com/sealane-dev/sealane/internal/control"
)

const sessionCookie = "sealane_session"

func (c *caller) bearer() string {
	if scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (c *caller) authenticate() (err error) {
	c.token = c.bearer()
	if cookie, err := c.r.Cookie(sessionCookie); err == nil && c.token == "" {
		c.token = cookie.Value
	}
	if c.token == "" {
		return refusal(http.StatusUnauthorized, "sign in, or send a token as Authorization: Bearer TOKEN")
	}
	c.actor, err = c.Authenticate(c.ctx, c.token)
	return err
}

// Credentials start a session.
type Credentials struct {
	Name     string `json:"name" maxLength:"1000"`
	Password string `json:"password" maxLength:"1000"`
	Cookie   bool   `json:"cookie,omitempty" doc:"For browsers: put the token in a cookie that scripts cannot read, and not in the answer."`
}

// FirstAdministrator is who the set-up link creates.
type FirstAdministrator struct {
	Secret string `json:"secret" doc:"What follows the # in the link."`
	Credentials
}

// With is an input that is only a body.
type With[T any] struct{ Body T }

// The routes of sessions.
var (
	Setup = route("POST /setup", "setup", "Create the first administrator", func(c *caller, in With[FirstAdministrator]) (control.Session, error) {
		session, err := c.Setup(in.Body.Secret, in.Body.Name, in.Body.Password)
		return c.handOver(session, in.Body.Cookie && err == nil), err
	}, public)

	Login = route("POST /session", "login", "Sign in", func(c *caller, in With[Credentials]) (control.Session, error) {
		session, err := c.Login(c.ctx, in.Body.Name, in.Body.Password)
		return c.handOver(session, in.Body.Cookie && err == nil), err
	}, public)

	Whoami = route("GET /session", "whoami", "Say who is signed in", func(c *caller, _ None) (control.Actor, error) {
		return c.actor, nil
	})

	Logout = route("DELETE /session", "logout", "Revoke the token of this request", func(c *caller, _ None) (None, error) {
		c.setCookie(&http.Cookie{MaxAge: -1})
		return None{}, c.Logout(c.token)
	})
)

func (c *caller) handOver(session control.Session, asCookie bool) control.Session {
	if asCookie {
		c.setCookie(&http.Cookie{Value: session.Token, Expires: session.Expires})
		session.Token = ""
	}
	return session
}

func (c *caller) setCookie(cookie *http.Cookie) {
	cookie.Name, cookie.Path, cookie.HttpOnly, cookie.SameSite = sessionCookie, "/", true, http.SameSiteStrictMode
	// Behind a proxy, only the browser knows whether it is using TLS.
	cookie.Secure = strings.HasPrefix(c.r.Header.Get("Origin"), "https://")
	http.SetCookie(c.w, cookie)
}
