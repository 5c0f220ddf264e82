package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/sealane-dev/sealane/internal/engine"
	"github.com/sealane-dev/sealane/internal/store"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// Pools lists the pools by name, with who holds their slots.
func (c *Control) Pools(actor Actor) ([]engine.PoolStatus, error) {
	if err := actor.may(view, 0); err != nil {
		return nil, err
	}
	return c.engine.Pools()
}

// SetPool creates a pool or changes its size. Attempts that run go on.
func (c *Control) SetPool(actor Actor, name string, size int) error {
	if err := cmp.Or(actor.may(administer, 0), as(Invalid, workflow.CheckName(name))); err != nil {
		return err
	}
	if size < 0 {
		return fail(Invalid, "a pool cannot have %d slots; give 0 or more", size)
	}
	return c.engine.SetPool(name, size, store.SetPool(name, size))
}

// DeletePool removes a pool that no task uses.
func (c *Control) DeletePool(ctx context.Context, actor Actor, name string) error {
	if err := actor.may(administer, 0); err != nil {
		return err
	}
	pools, poolsErr := c.engine.Pools()
	users, err := c.store.Users(ctx, workflow.UsesPool, name)
	if err = cmp.Or(err, poolsErr, inUse("pool "+name, users)); err != nil {
		return err
	}
	if !slices.ContainsFunc(pools, func(p engine.PoolStatus) bool { return p.Name == name }) {
		return fail(NotFound, "there is no pool %q; `sealane pools` lists them", name)
	}
	return c.engine.SetPool(name, -1, store.SetPool(name, -1))
}
