package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealane-dev/sealane"
	"github.com/sealane-dev/sealane/internal/testserver"
)

func Example() {
	pipeline, err := eightSteps(true, time.Millisecond, func(context.Context, string, items) error { return nil })
	if err != nil {
		panic(err)
	}
	result, err := pipeline.Run(context.Background(), items{"x", "y"})
	fmt.Println(strings.Join(result, "\n"), err)
	// Output:
	// x-1a-2c-3a-4b-6a-7a-8a
	// y-1a-2c-3a-4b-6a-7a-8a
	// x-1a-2c-3a-5a-6a-7a-8a
	// y-1a-2c-3a-5a-6a-7a-8a <nil>
}

// unitOf names a step, or one of the two shards of step 6.
func unitOf(step string, in items) string {
	if step != "6" {
		return step
	}
	if strings.HasSuffix(in[0], "4b") {
		return "6.1"
	}
	return "6.2"
}

const testSleep = 30 * time.Millisecond

// TestMain is also the process that gets killed. It hangs at one point, and prints
// what it has reached and what is durable.
func TestMain(m *testing.M) {
	point := os.Getenv("HANG_AT")
	if point == "" {
		os.Exit(m.Run())
	}
	pipeline, err := eightSteps(os.Getenv("MARKS") == "true", testSleep, func(_ context.Context, step string, in items) error {
		if unitOf(step, in) == point || point == "sleep" && step == "3" {
			fmt.Println("in", unitOf(step, in))
			time.Sleep(time.Minute)
		}
		return nil
	})
	if err == nil {
		_, err = pipeline.Run(context.Background(), items{"x", "y"}, sealane.Checkpoints(storeAt(os.Getenv("STATE")), "key"),
			sealane.Progress(func(e sealane.Event) { fmt.Printf("%s %s.%d\n", e.Kind, e.Step, e.Shard) }))
	}
	panic(err)
}

func killOnceItSays(t *testing.T, lines []string, env ...string) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := victim.StdoutPipe()
	if err := errors.Join(err, victim.Start()); err != nil {
		t.Fatal(err)
	}
	for said := bufio.NewScanner(out); len(lines) > 0; {
		if !said.Scan() {
			t.Fatalf("the process ended without saying %q", lines)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == said.Text() })
	}
	_ = victim.Process.Kill()
	_ = victim.Wait()
}

func TestKilledAtAnyPoint(t *testing.T) {
	const result = "x-1a-2c-3a-4b-6a-7a-8a y-1a-2c-3a-4b-6a-7a-8a x-1a-2c-3a-5a-6a-7a-8a y-1a-2c-3a-5a-6a-7a-8a"
	kills := []struct {
		marks              bool
		point, once, again string
	}{
		{false, "1", "in 1", "1 2 3 4 5 6.1 6.2 7 8"},
		{false, "2", "in 2", "2 3 4 5 6.1 6.2 7 8"},
		{false, "sleep", "waiting rest.0", "3 4 5 6.1 6.2 7 8"},
		{false, "3", "in 3", "3 4 5 6.1 6.2 7 8"},
		{false, "4", "in 4,succeeded step5.0", "4 6.1 6.2 7 8"},
		{false, "5", "in 5,succeeded step4.0", "5 6.1 6.2 7 8"},
		{false, "6.1", "in 6.1,succeeded step6.2", "6.1 7 8"},
		{false, "6.2", "in 6.2,succeeded step6.1", "6.2 7 8"},
		{false, "7", "in 7", "7 8"},
		{false, "8", "in 8", "8"},
		{true, "3", "in 3", "1 2 3 4 5 6.1 6.2 7 8"},
		{true, "7", "in 7", "4 5 6.1 6.2 7 8"},
		{true, "8", "in 8", "1 2 3 4 5 6.1 6.2 7 8"},
	}
	for name, newState := range map[string]func(testing.TB) string{"folder": testing.TB.TempDir, "postgres": testserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state := newState(t) // each success leaves it empty for the next
			for _, kill := range kills {
				killOnceItSays(t, strings.Split(kill.once, ","), "HANG_AT="+kill.point, "STATE="+state, fmt.Sprint("MARKS=", kill.marks))

				var mu sync.Mutex
				var ran []string
				pipeline, err := eightSteps(kill.marks, testSleep, func(_ context.Context, step string, in items) error {
					mu.Lock()
					defer mu.Unlock()
					ran = append(ran, unitOf(step, in))
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
				var got items
				// PostgreSQL learns of the death a moment later.
				for err = sealane.ErrBusy; errors.Is(err, sealane.ErrBusy); {
					got, err = pipeline.Run(t.Context(), items{"x", "y"}, sealane.Checkpoints(storeAt(state), "key"))
				}
				if slices.Sort(ran); err != nil || strings.Join(got, " ") != result || strings.Join(ran, " ") != kill.again {
					t.Errorf("%+v: ran %v and got %v, %v", kill, ran, got, err)
				}
			}
		})
	}
}
