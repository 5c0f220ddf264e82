// Package lts is the kind of source for Lindorm Tunnel Service, which runs bulk loads.
package lts

import (
	"cmp"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
	"github.com/sealane-dev/sealane/internal/source/web"
)

// Kind is the lts kind of source. A [web.Client] reaches it.
var Kind = &source.Kind{
	Name:    "lts",
	Schemes: []string{"lts"},
	Example: "lts://host:12311",
	Port:    "12311",
	Options: network.TLSOptions("true", "skip-verify"),
	Check: func(s *source.Source) error {
		s.Path = cmp.Or(s.Path, "pro/proc/")
		return network.CheckTLS(s)
	},
	Test: web.Test,
}
