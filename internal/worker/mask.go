package worker

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sealane-dev/sealane/internal/source"
)

// A mask hides secrets in a stream, wherever its writes are cut. The stream
// passes one stage for each, the longest first, as it may contain another.
type mask []stage

type stage struct {
	secret []byte
	held   []byte // the end of the stream so far, if the secret begins so
}

func newMask(secrets []string) (m mask) {
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, secret := range slices.Compact(secrets) {
		m = append(m, stage{secret: []byte(secret)})
	}
	return m
}

// pass returns what can be shown now. After the last part nothing is held back.
func (m mask) pass(p []byte, last bool) []byte {
	for i := range m {
		p = m[i].pass(p, last)
	}
	return p
}

func (s *stage) pass(p []byte, last bool) (shown []byte) {
	if len(s.held) > 0 {
		p, s.held = append(s.held, p...), nil
	}
	for before, after, found := bytes.Cut(p, s.secret); found; before, after, found = bytes.Cut(p, s.secret) {
		shown, p = append(append(shown, before...), source.Hidden...), after
	}
	for i := max(len(p)-len(s.secret), 0); i < len(p) && !last; i++ {
		if bytes.HasPrefix(s.secret, p[i:]) {
			p, s.held = p[:i], bytes.Clone(p[i:])
		}
	}
	if shown == nil {
		return p
	}
	return append(shown, p...)
}
