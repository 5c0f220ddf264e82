package worker

import "os"

// lockFile has nothing to guard, as no process runs as a task on Windows.
func lockFile(*os.File, bool) error { return nil }
