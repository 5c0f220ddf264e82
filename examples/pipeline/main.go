// Pipeline is eight steps that use all that the library has: variants, a sleep,
// parallel steps, shards and checkpoints. Kill it at any point and start it again.
//
//	go run ./examples/pipeline [-state FOLDER_OR_URL] [-marks] [-pace 1s]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/sealane-dev/sealane"
	"github.com/sealane-dev/sealane/postgres"
)

func main() {
	state := flag.String("state", ".state", "the folder or postgres:// URL that holds the checkpoints")
	marks := flag.Bool("marks", false, "keep only the point after step 3, until step 7 is done")
	pace := flag.Duration("pace", time.Second, "how long each step takes")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	pipeline, err := eightSteps(*marks, *pace, func(ctx context.Context, step string, items []string) error {
		log.Println("step", step, "works on", items)
		select {
		case <-time.After(*pace):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := pipeline.Run(ctx, []string{"x", "y"}, sealane.Checkpoints(storeAt(*state), "test"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(result, "\n"))
}

func storeAt(state string) sealane.Store {
	if strings.Contains(state, "://") {
		return postgres.Database(state)
	}
	return sealane.Dir(state)
}
