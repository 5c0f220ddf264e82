package source

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Spellings returns each secret as it is, and as the URL encodes it.
func (s *Source) Spellings() []string {
	spellings := s.Secrets()
	place, query, _ := strings.Cut(s.URL, "?")
	if s.Password != "" {
		_, user, _ := strings.Cut(place[:strings.LastIndex(place, "@")], "//")
		_, password, _ := strings.Cut(user, ":")
		spellings = append(spellings, password)
	}
	for pair := range strings.SplitSeq(query, "&") {
		_, written, _ := strings.Cut(pair, "=")
		if value, _ := url.QueryUnescape(written); slices.Contains(spellings, value) {
			spellings = append(spellings, written)
		}
	}
	return spellings
}

// Unhide returns an edited URL with the password and options of the stored one
// wherever it still has them [Hidden].
func Unhide(edited, stored string) (string, error) {
	u, err := url.Parse(edited)
	if err != nil || !strings.Contains(edited, Hidden) {
		return edited, nil // whoever parses it can say what is wrong
	}
	old, err := url.Parse(stored)
	nothing := errors.New(Hidden + " keeps a stored secret, and there is none in its place; write the secret itself")
	if err != nil {
		return "", nothing
	}
	if password, _ := u.User.Password(); password == Hidden {
		if password, _ = old.User.Password(); password == "" {
			return "", nothing
		}
		edited = strings.Replace(edited, ":"+Hidden+"@", url.UserPassword("", password).String()+"@", 1)
	}
	place, query, found := strings.Cut(edited, "?")
	if !found {
		return edited, nil
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value == Hidden {
			if !old.Query().Has(name) {
				return "", nothing
			}
			pairs[i] = name + "=" + url.QueryEscape(old.Query().Get(name))
		}
	}
	return place + "?" + strings.Join(pairs, "&"), nil
}
