package control

import (
	"context"
	"errors"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/sealane-dev/sealane/internal/auth"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/workflow"
)

const (
	adminName     = "admin"
	adminLabel    = "admin.token"
	sessionLength = 14 * 24 * time.Hour
	minPassword   = 10
)

// Authenticate returns who holds a token.
func (c *Control) Authenticate(ctx context.Context, token string) (Actor, error) {
	account, err := c.store.AccountOf(ctx, auth.HashToken(token), c.config.Clock.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = fail(Unauthenticated, "the token is unknown or has expired; sign in again")
	}
	return Actor{Name: account.Name, Admin: account.Admin}, err
}

// A Session is a token that was given for a password.
type Session struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// Login starts a session.
func (c *Control) Login(ctx context.Context, name, password string) (Session, error) {
	account, err := c.store.Account(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Session{}, err
	}
	if !auth.CheckPassword(account.Password, password) {
		return Session{}, fail(Unauthenticated, "the name or the password is wrong")
	}
	return c.startSession(name)
}

func (c *Control) startSession(name string, writes ...store.Write) (Session, error) {
	now := c.config.Clock.Now()
	s := Session{Token: auth.NewToken(), Expires: now.Add(sessionLength)}
	token := store.Token{Hash: auth.HashToken(s.Token), Account: name, Label: "session", Expires: s.Expires}
	return s, c.engine.Write(append(writes, store.AddToken(token, now)...)...)
}

// Logout revokes a token.
func (c *Control) Logout(token string) error {
	return c.engine.Write(store.DeleteToken(auth.HashToken(token)))
}

// AdminToken is for the server's own process, to keep in its data folder. It
// returns known if that is still good, or else a new token that replaces it.
func (c *Control) AdminToken(ctx context.Context, known string) (string, error) {
	if _, err := c.Authenticate(ctx, known); err == nil || Classify(err).Code != Unauthenticated {
		return known, err
	}
	now, token := c.config.Clock.Now(), auth.NewToken()
	writes := []store.Write{store.DeleteTokens(adminName, adminLabel)}
	if _, err := c.store.Account(ctx, adminName); errors.Is(err, store.ErrNotFound) {
		writes = append(writes, store.PutAccount(store.Account{Name: adminName, Admin: true, Created: now}))
	} else if err != nil {
		return "", err
	}
	writes = append(writes, store.AddToken(store.Token{Hash: auth.HashToken(token), Account: adminName, Label: adminLabel}, now)...)
	return token, c.engine.Write(writes...)
}

// setupLink is the secret of the link that creates the first administrator.
type setupLink struct {
	sync.Mutex
	hash string
}

// OfferSetup lets whoever has the secret call Setup, once. It does nothing, and
// gives false, if someone has a password already.
func (c *Control) OfferSetup(ctx context.Context, secret string) (bool, error) {
	c.setup.Lock()
	defer c.setup.Unlock()
	done, err := c.store.AnyPassword(ctx)
	if done || err != nil {
		return false, err
	}
	c.setup.hash = auth.HashToken(secret)
	return true, nil
}

// Setup creates the first administrator, and signs them in.
func (c *Control) Setup(secret, name, password string) (Session, error) {
	c.setup.Lock()
	defer c.setup.Unlock()
	if c.setup.hash != auth.HashToken(secret) {
		return Session{}, fail(Forbidden, "this link has been used, or is from an earlier start; sign in, or open the link that the server printed last")
	}
	if err := workflow.CheckName(name); err != nil {
		return Session{}, as(Invalid, err)
	}
	if utf8.RuneCountInString(password) < minPassword {
		return Session{}, fail(Invalid, "the password is too short; use at least %d characters", minPassword)
	}
	c.setup.hash = ""
	account := store.Account{Name: name, Password: auth.HashPassword(password), Admin: true, Created: c.config.Clock.Now()}
	return c.startSession(name, store.PutAccount(account))
}
