package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Guard is a locked folder for one worker. Whoever holds it knows that no
// process of an earlier worker with that folder is alive.
type Guard struct {
	File    *os.File // for [Config.Guard]
	Scratch string   // for [Config.Scratch]
	dir     string
}

// TakeGuard waits until the folder's last worker, if any, and all its tasks are gone.
func TakeGuard(dir string) (*Guard, error) {
	g := &Guard{Scratch: filepath.Join(dir, "scratch"), dir: dir}
	_, err := os.Stat(dir)
	used := err == nil
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if g.File, err = os.OpenFile(filepath.Join(dir, "guard"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err = lockFile(g.File); err == nil && used {
		err = StopLeftovers(g.Scratch)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("take over from the worker of %s: %w", dir, err), g.File.Close())
	}
	return g, nil
}

// Remove deletes the folder and gives up the lock.
func (g *Guard) Remove() {
	_ = os.RemoveAll(g.dir) // what stays is harmless, and goes with the next holder
	_ = g.File.Close()
}
