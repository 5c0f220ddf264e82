package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/sealane-dev/sealane"
)

// sealaneOn runs without checkpoints if the store is nil.
func sealaneOn(ctx context.Context, store sealane.Store) contender {
	return func(steps int) (func(string) (int, error), func() error, error) {
		pipeline, err := sealane.New("chain", func(flow sealane.Flow[int]) sealane.Flow[int] {
			for i := range steps {
				flow = sealane.Do(flow, fmt.Sprint("step", i), func(_ context.Context, n int) (int, error) { return n + 1, nil })
			}
			return flow
		})
		run := func(key string) (int, error) {
			if store == nil {
				return pipeline.Run(ctx, 0)
			}
			return pipeline.Run(ctx, 0, sealane.Checkpoints(store, key))
		}
		return run, func() error { return nil }, err
	}
}

// dbosOn leaves every setting but the logger at its default.
func dbosOn(ctx context.Context, url string) contender {
	return func(steps int) (func(string) (int, error), func() error, error) {
		app, err := dbos.NewContext(ctx, dbos.Config{AppName: "peers", DatabaseURL: url, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, nil, err
		}
		chain := func(ctx dbos.Context, n int) (_ int, err error) {
			for i := 0; i < steps && err == nil; i++ {
				n, err = dbos.RunAsStep(ctx, func(context.Context) (int, error) { return n + 1, nil })
			}
			return n, err
		}
		dbos.RegisterWorkflow(app, chain)
		run := func(key string) (int, error) {
			handle, err := dbos.RunWorkflow(app, chain, 0, dbos.WithWorkflowID(key))
			if err != nil {
				return 0, err
			}
			return handle.GetResult()
		}
		return run, func() error { return dbos.Shutdown(app, time.Minute) }, dbos.Launch(app)
	}
}
