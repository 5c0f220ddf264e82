package store_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/sealane-dev/sealane/internal/store"
)

type openPlace struct{ driver store.Driver }

func (p openPlace) OpenDriver(context.Context) (store.Driver, error) { return p.driver, nil }

func TestCheckpoints(t *testing.T) {
	onEachDriver(t, func(t *testing.T, address string) {
		var first, second *store.Checkpoints
		for _, checkpoints := range []**store.Checkpoints{&first, &second} {
			var err error
			if *checkpoints, err = store.OpenCheckpoints(t.Context(), openPlace{openDriver(t, address)}); err != nil {
				t.Fatal(err)
			}
		}
		const keys = 1200 // more than one statement takes
		eachKey := func(do func(i int, key string)) {
			var all sync.WaitGroup
			for i := range keys {
				all.Go(func() { do(i, fmt.Sprint(i)) })
			}
			all.Wait()
		}
		wantTake := func(from *store.Checkpoints, key string, want bool, values ...string) {
			checkpoints, taken, err := from.Take(key)
			var got []string
			for _, c := range checkpoints {
				got = append(got, fmt.Sprintf("%s %s[%d] %s %s", c.Key, c.Step, c.Shard, c.Stamp, c.Value))
			}
			if err != nil || taken != want || !slices.Equal(got, values) {
				t.Errorf("Take(%s) = %q, %v, %v; want %q, %v", key, got, taken, err, values, want)
			}
		}

		eachKey(func(_ int, key string) { wantTake(first, key, true) })
		var add, change store.CheckpointChanges
		for i := range keys {
			c := store.Checkpoint{Key: fmt.Sprint(i), Step: "step", Shard: i, Stamp: []byte("stamp"), Value: []byte("old")}
			add.Add = append(add.Add, c)
			if c.Value = []byte("new"); i%2 == 0 {
				change.Put = append(change.Put, c)
			} else {
				change.Clear = append(change.Clear, c.Key)
			}
		}
		for _, changes := range []store.CheckpointChanges{add, change} {
			if err := first.Commit(t.Context(), changes); err != nil {
				t.Fatal(err)
			}
		}
		eachKey(func(i int, key string) {
			wantTake(second, key, false)
			if first.Release(key); i%2 == 0 {
				wantTake(second, key, true, fmt.Sprintf("%d step[%d] stamp new", i, i))
			} else {
				wantTake(second, key, true)
			}
		})
	})
}
