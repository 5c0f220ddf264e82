package main

import (
	"fmt"
	"os"
	"os/exec"
)

// consoleSuite times the console in Chromium. It needs `npm ci` to have been run in web/.
func consoleSuite(b *bench) error {
	cmd := exec.Command("npx", "--no", "--", "playwright", "test", "--project=bench", "--reporter=dot")
	cmd.Dir, cmd.Stdout, cmd.Stderr = "web", os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "SEALANE_BINARY="+b.binary, fmt.Sprint("SEALANE_REPEAT=", b.repeat))
	return cmd.Run()
}
