// Sealane is a workflow scheduler for data teams.
package main

import (
	"os"

	"github.com/sealane-dev/sealane/internal/cli"
)

func main() { os.Exit(cli.Main()) }
