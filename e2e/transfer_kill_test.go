package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each round appends other rows, is killed three times at random and resumed,
// and in the end every row must be there once.
func testKills(b *box, from, to string, rounds int) {
	const schema, size = "id INT, note VARCHAR(20)", 3000
	at := b.ends(map[string]string{"mysql": schema, "postgres": schema, "sqlite": schema}, from, to)
	random := rand.New(rand.NewPCG(uint64(len(from)), uint64(len(to))))
	target, parallel := at(to, "target"), "}"
	if !slices.Contains(tableKinds, to) {
		target = at(to, "set/part-*")
	}
	if slices.Contains(tableKinds, from) {
		parallel = ", split_by: id}, parallel: 2"
	}
	var want []string
	for round := range rounds {
		var lines []string
		for id := range size {
			lines = append(lines, fmt.Sprintf("%d,row %d", id, round))
		}
		want = append(want, lines...)
		b.write("seed.csv", "id,note\n"+strings.Join(lines, "\n"))
		b.transfer(0, fmt.Sprintf("from: seed.csv, to: {%s, mode: replace}", at(from, "origin")))
		b.write("kills.yaml", fmt.Sprintf("tasks: {copy: {retry: 20, transfer: {rate: 30000, to: {%s, mode: append}, from: {%s%s}}, end: {needs: copy, shell: test -e over || sleep 60}}", target, at(from, "origin"), parallel))
		for kills, args := 0, []string{"run", "kills.yaml"}; kills < 3; kills, args = kills+1, []string{"run", "kills.yaml", "--resume"} {
			p := b.start(args...)
			p.awaitOutput("copy|end") // the run has been recorded
			time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
			p.signal(syscall.SIGKILL)
			p.wait(killed)
		}
		b.write("over", "")
		b.run(0, "run", "kills.yaml", "--resume")
		b.must(os.Remove(b.path("over")))
	}
	b.transfer(0, fmt.Sprintf("from: {%s}, to: {path: got.csv, header: false}", target))
	got := strings.Split(strings.TrimSpace(b.read("got.csv")), "\n")
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		b.t.Errorf("%d rows arrived, want each of %d once", len(got), len(want))
	}
	if drafts, _ := filepath.Glob(b.path("set/.*")); drafts != nil {
		b.t.Errorf("drafts are left: %v", drafts)
	}
	if to == "mysql" || to == "postgres" {
		b.transfer(0, fmt.Sprintf("from: seed.csv, to: {%s}", target))
		here := map[string]string{"mysql": "DATABASE()", "postgres": "'public'"}[to]
		b.transfer(0, fmt.Sprintf(`from: {source: %s, query: "SELECT count(*) n FROM information_schema.tables WHERE table_schema = %s AND table_name LIKE 'sealane_stage%%'"}, to: left.csv`, to, here))
		b.wantFile("left.csv", "n\n0\n")
	}
}

func TestTransferSurvivesKills(t *testing.T) { testKills(newBox(t), "mysql", "postgres", 2) }

func TestTransferSurvivesKillsForEveryPair(t *testing.T) {
	slow(t)
	var pairs []string
	kinds := []string{"mysql", "postgres", "sqlite", "csv", "s3-jsonl"}
	for _, from := range kinds {
		for _, to := range kinds {
			pairs = append(pairs, from+" "+to)
		}
	}
	eachKind(t, pairs, func(b *box, pair string) {
		from, to, _ := strings.Cut(pair, " ")
		testKills(b, from, to, 2)
	})
}
