package control

import (
	"slices"

	"github.com/sealane-dev/sealane/internal/engine"
)

// Workers lists those that are in touch, or silent with attempts.
func (c *Control) Workers(actor Actor) ([]engine.WorkerStatus, error) {
	if err := actor.may(view, 0); err != nil {
		return nil, err
	}
	return c.engine.Workers()
}

// DeclareGone ends a silent worker's attempts as lost. The actor vouches that
// its processes are dead; if they are not, a retry makes a second copy.
func (c *Control) DeclareGone(actor Actor, id string) error {
	if err := actor.may(administer, 0); err != nil {
		return err
	}
	workers, err := c.engine.Workers()
	switch i := slices.IndexFunc(workers, func(w engine.WorkerStatus) bool { return w.ID == id }); {
	case err != nil:
		return err
	case i < 0:
		return fail(NotFound, "there is no worker %q; `sealane workers` lists them", id)
	case workers[i].InTouch:
		return fail(Conflict, "worker %s is in touch, so it is not gone; cancel its runs, or stop its process", id)
	}
	return c.engine.Gone(id, actor.Name+" declared worker "+id+" gone")
}
