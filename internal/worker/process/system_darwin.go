package process

import "os"

func ownBinary() (string, error) { return os.Executable() }

// widen is not needed: macOS grows pipes by itself.
func widen(uintptr) {}

// mark and markedBy have no label to use, since macOS does not show another
// process's limits. A keeper's session is all there is to go by.
func mark(string, int) {}

func markedBy(string, int) int { return 0 }
