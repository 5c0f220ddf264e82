package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A graph is tasks that each start the process `true`.
type graph struct {
	shape string // chain or wide
	tasks int
}

// large is the size above which a graph is run once, and not under strace.
const large = 10_000

// runSuite times `sealane run` beside `make -j16`, each as a whole command.
func runSuite(b *bench) error {
	graphs := []graph{{"chain", 1}, {"chain", 200}, {"wide", 1_000}, {"wide", 10_000}}
	if b.growth {
		graphs = append(graphs, graph{"wide", 100_000}, graph{"chain", 1_000}, graph{"chain", 10_000}, graph{"chain", 100_000})
	}
	fmt.Println("| graph | tasks | sealane, ms | make -j16, ms | ratio | CPU ratio | fsyncs a task | peak MB |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, g := range graphs {
		if err := b.compareWithMake(g); err != nil {
			return err
		}
	}
	if err := b.compareBareLoop(graphs[1]); err != nil {
		return err
	}
	fmt.Println("\nEvery step is durable, and every run starts on an empty data folder. CPU time covers all")
	fmt.Println("processes. Memory is the main process's, without its keepers, one for each running task.")
	fmt.Printf("Graphs of over %d tasks run once. Fsyncs are counted in a further run, if there is strace.\n", large)
	return nil
}

// compareBareLoop shows what no durable chain can beat: each process, and one sync after it.
func (b *bench) compareBareLoop(g graph) error {
	makefile := filepath.Join(b.dir, "Makefile")
	journal, err := os.Create(filepath.Join(b.dir, "journal"))
	if err = errors.Join(err, os.WriteFile(makefile, g.makefile(), 0o600)); err != nil {
		return err
	}
	defer journal.Close()
	medians, err := interleave(b.repeat,
		func() (sample, error) {
			began, page := time.Now(), make([]byte, 4096)
			for range g.tasks {
				_, err := journal.Write(page)
				if err = errors.Join(err, journal.Sync(), exec.Command("true").Run()); err != nil {
					return sample{}, err
				}
			}
			return sample{wall: time.Since(began)}, nil
		},
		func() (sample, error) { return b.measure("", "make", "-j16", "--no-builtin-rules", "--file", makefile) })
	if err == nil {
		fmt.Printf("\nA bare Go loop that starts the chain's %d processes, with one fsync each, takes %.1f ms: %.2f times make.\n",
			g.tasks, medians[0].wall.Seconds()*1e3, float64(medians[0].wall)/float64(medians[1].wall))
	}
	return err
}

func (b *bench) compareWithMake(g graph) error {
	workflow, makefile := filepath.Join(b.dir, "graph.yaml"), filepath.Join(b.dir, "Makefile")
	if err := errors.Join(os.WriteFile(workflow, g.yaml(), 0o600), os.WriteFile(makefile, g.makefile(), 0o600)); err != nil {
		return err
	}
	command := []string{b.binary, "run", workflow, "--parallel=16", "--data=data"}
	summary := fmt.Sprintf(": %d succeeded\n", g.tasks)
	repeat := b.repeat
	if g.tasks > large {
		repeat = 1
	}
	medians, err := interleave(repeat,
		func() (sample, error) { return b.measure(summary, command...) },
		func() (sample, error) {
			if g.shape == "chain" && g.tasks >= large {
				return sample{}, nil // make walks the rest of a chain again after each step
			}
			return b.measure("", "make", "-j16", "--no-builtin-rules", "--file", makefile)
		})
	if err != nil {
		return err
	}
	syncs := "-"
	if _, err := exec.LookPath("strace"); err == nil && g.tasks <= large {
		count, err := b.countSyncs(summary, command...)
		if err != nil {
			return err
		}
		syncs = fmt.Sprintf("%.2f", float64(count)/float64(g.tasks))
	}
	ours, theirs := medians[0], medians[1]
	beside := "- | - | -"
	if theirs.wall > 0 {
		beside = fmt.Sprintf("%.1f | %.2f | %.2f", theirs.wall.Seconds()*1e3, float64(ours.wall)/float64(theirs.wall), float64(ours.cpu)/float64(theirs.cpu))
	}
	fmt.Printf("| %s | %d | %.1f | %s | %s | %.0f |\n", g.shape, g.tasks, ours.wall.Seconds()*1e3, beside, syncs, float64(ours.memory)/1e6)
	return nil
}

func (g graph) yaml() []byte {
	text := bytes.NewBufferString("tasks:\n")
	for i := range g.tasks {
		fmt.Fprintf(text, "  t%d:\n    exec: [\"true\"]\n", i)
		if g.shape == "chain" && i > 0 {
			fmt.Fprintf(text, "    needs: [t%d]\n", i-1)
		}
	}
	return text.Bytes()
}

// makefile has recipes that make starts itself, without a shell.
func (g graph) makefile() []byte {
	var text, names bytes.Buffer
	for i := range g.tasks {
		fmt.Fprintf(&names, " t%d", i)
		fmt.Fprintf(&text, "t%d:", i)
		if g.shape == "chain" && i > 0 {
			fmt.Fprintf(&text, " t%d", i-1)
		}
		text.WriteString("\n\t@true\n")
	}
	goals := names.String()
	if g.shape == "chain" {
		goals = fmt.Sprint(" t", g.tasks-1)
	}
	return fmt.Appendf(nil, "all:%s\n.PHONY: all%s\n%s", goals, &names, &text)
}
