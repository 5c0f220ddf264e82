package sealane_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/sealane-dev/sealane"
)

func Example() {
	split := func(_ context.Context, text string) ([]string, error) { return strings.Fields(text), nil }
	measure := func(_ context.Context, words []string) (lengths []int, _ error) {
		for _, word := range words {
			lengths = append(lengths, len(word))
		}
		return lengths, nil
	}
	pipeline, err := sealane.New("lengths", func(text sealane.Flow[string]) sealane.Flow[[]int] {
		words := sealane.Do(text, "split", split)
		return sealane.Shard(words, "measure", measure, sealane.Split{Count: 2})
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pipeline.Run(context.Background(), "a step is a function"))
	// Output: [1 4 2 1 8] <nil>
}

func ExampleCheckpoints() {
	folder, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(folder)

	outage := errors.New("the mail server is down")
	pipeline, _ := sealane.New("order", func(cents sealane.Flow[int]) sealane.Flow[string] {
		receipt := sealane.Do(cents, "charge", func(_ context.Context, cents int) (string, error) {
			fmt.Println("charging", cents)
			return "receipt 1", nil
		})
		return sealane.Do(receipt, "mail", func(_ context.Context, receipt string) (string, error) {
			return "sent " + receipt, outage
		})
	})
	durable := sealane.Checkpoints(sealane.Dir(folder), "order-17")
	_, err := pipeline.Run(context.Background(), 250, durable)
	fmt.Println(err)

	outage = nil
	fmt.Println(pipeline.Run(context.Background(), 250, durable))
	// Output:
	// charging 250
	// pipeline order, key "order-17": step mail: the mail server is down
	// sent receipt 1 <nil>
}

func ExampleDoOneOf() {
	upload := func(to string) func(context.Context, string) (string, error) {
		return func(_ context.Context, file string) (string, error) { return to + "/" + file, nil }
	}
	uploaders := []*sealane.Variant[string, string]{
		{Name: "near", Do: upload("near"), Load: func(context.Context, int) (float64, error) { return 95, nil }},
		{Name: "far", Do: upload("far"), Capacity: 8},
	}
	pipeline, _ := sealane.New("publish", func(file sealane.Flow[string]) sealane.Flow[string] {
		return sealane.DoOneOf(file, "upload", uploaders, sealane.Pick{Cutoff: 90})
	})
	fmt.Println(pipeline.Run(context.Background(), "report.pdf"))
	// Output: far/report.pdf <nil>
}
