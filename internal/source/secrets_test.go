package source_test

import (
	"testing"

	"github.com/sealane-dev/sealane/internal/source"
)

func TestUnhide(t *testing.T) {
	const stored = "ssh://me:a%40b@old?key=c%0Ad&passphrase=e"
	for edited, want := range map[string]string{
		"ssh://you:xxxxx@new?key=xxxxx&host_key=f": "ssh://you:a%40b@new?key=c%0Ad&host_key=f",
		"ssh://me:new@xxxxx?passphrase=xxxxx":      "ssh://me:new@xxxxx?passphrase=e",
		"ssh://me@old":                             "ssh://me@old",
		"ssh://me@old?token=xxxxx":                 "",
	} {
		if got, err := source.Unhide(edited, stored); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and the error %v, want %q", edited, got, err, want)
		}
	}
}
