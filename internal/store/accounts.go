package store

import (
	"context"
	"time"
)

var accountTables = []string{
	`CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, password TEXT NOT NULL, admin BIGINT NOT NULL, created BIGINT NOT NULL)`,
	`CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, account TEXT NOT NULL, label TEXT NOT NULL, expires BIGINT NOT NULL)`,
}

// An Account is someone who may sign in.
type Account struct {
	Name     string
	Password string // a hash; empty if only tokens work
	Admin    bool
	Created  time.Time
}

// A Token stands for an account. Only its hash is kept.
type Token struct {
	Hash    string
	Account string
	Label   string
	Expires time.Time // zero for never
}

var accounts = table[Account]{name: "accounts", key: "name", columns: `name, password, admin, created`,
	fields: func(a *Account) []any { return []any{&a.Name, &a.Password, &a.Admin, &a.Created} }}

var tokens = table[Token]{name: "tokens", key: "hash", columns: `hash, account, label, expires`,
	fields: func(t *Token) []any { return []any{&t.Hash, &t.Account, &t.Label, &t.Expires} }}

// PutAccount adds or replaces an account.
func PutAccount(a Account) Write { return accounts.put(a) }

// Account returns the named account.
func (s *Store) Account(ctx context.Context, name string) (Account, error) {
	return accounts.one(ctx, s, `WHERE name = ?`, name)
}

// AnyPassword reports whether anyone can sign in with a password.
func (s *Store) AnyPassword(ctx context.Context) (bool, error) {
	n, err := s.number(ctx, `SELECT COUNT(*) FROM accounts WHERE password <> ''`)
	return n > 0, err
}

// AccountOf returns the account of a token that is still good.
func (s *Store) AccountOf(ctx context.Context, hash string, now time.Time) (Account, error) {
	return accounts.one(ctx, s, `WHERE name = (SELECT account FROM tokens WHERE hash = ? AND (expires = 0 OR expires > ?))`, hash, micros(now))
}

// Token returns the token with a hash.
func (s *Store) Token(ctx context.Context, hash string) (Token, error) {
	return tokens.one(ctx, s, `WHERE hash = ?`, hash)
}

// AddToken stores a token, and takes the chance to drop those that have expired.
func AddToken(t Token, now time.Time) []Write {
	return []Write{write(`DELETE FROM tokens WHERE expires <> 0 AND expires <= ?`, micros(now)), tokens.add("", t)}
}

// DeleteToken revokes one token.
func DeleteToken(hash string) Write { return write(`DELETE FROM tokens WHERE hash = ?`, hash) }

// DeleteTokens revokes those of an account that have a label.
func DeleteTokens(account, label string) Write {
	return write(`DELETE FROM tokens WHERE account = ? AND label = ?`, account, label)
}
