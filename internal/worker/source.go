package worker

import (
	"fmt"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/task"
)

// takeSources makes sure that the attempt has each source that it needs, of
// the right kind, masks their secrets in its log, and adds to its environment
// those that it asks for there.
func (h *host) takeSources(action task.Action) error {
	h.sources = map[string]*source.Source{}
	for _, use := range task.Uses(action, h.attempt.EnvSources) {
		url, given := h.attempt.Sources[use.Source]
		if !given {
			return fmt.Errorf("the attempt was not given source %q", use.Source)
		}
		s, err := h.config.Kinds.Parse(use.Source, url)
		if err != nil {
			return err
		}
		if err := use.Check(s.Kind.Name); err != nil {
			return err
		}
		h.sources[s.Name], h.secrets = s, append(h.secrets, s.Spellings()...)
	}
	h.mask = newMask(h.secrets)
	for _, name := range h.attempt.EnvSources {
		h.attempt.Env = append(h.sources[name].Env(), h.attempt.Env...)
	}
	return nil
}

func (h *host) Source(name string) *source.Source { return h.sources[name] }
