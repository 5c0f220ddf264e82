package table

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

const stagePrefix = "sealane_stage_"

// A staging is a table that several sessions fill, and the writer's session holds.
type staging struct {
	Table
	lanes []Loader
}

func (w *Writer) stage(ctx context.Context, lanes int) error {
	s := &staging{Table: *w.target}
	s.Name, s.Key, w.staging = stagePrefix+strings.ToLower(rand.Text()), nil, s
	if err := w.conn.(Stager).Stage(ctx, s.Name, w.target); err != nil {
		return fmt.Errorf("create a staging table, which parallel: 1 does without: %w", err)
	}
	for range lanes {
		conn, err := w.connect(ctx)
		if err != nil {
			return err
		}
		s.lanes = append(s.lanes, conn)
	}
	fmt.Fprintf(w.job.Log, "staging in %s, on %d connections\n", s.Name, lanes)
	return nil
}

func (w *Writer) merge(ctx context.Context) error {
	err := w.conn.Begin(ctx)
	if err == nil {
		err = w.makeRoom(ctx)
	}
	if err == nil {
		err = w.conn.(Stager).Merge(ctx, w.target, w.staging.Name)
	}
	if err != nil {
		return fmt.Errorf("publish the staged rows in %s: %w", w.Table, err)
	}
	return nil
}

// unstage uses a new session, as a failure may have broken the others.
func (w *Writer) unstage() {
	for _, conn := range w.staging.lanes {
		conn.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var err error
	if w.conn, err = w.connect(ctx); err == nil {
		defer w.conn.Close()
		err = w.conn.Exec(ctx, Statement("DROP TABLE IF EXISTS %s", w.staging.Name))
		w.sweep(ctx)
	}
	if err != nil {
		fmt.Fprintf(w.job.Log, "%s is left for the next transfer to drop: %v\n", w.staging.Name, err)
	}
}

// sweep drops what killed transfers left. Another user's may not be ours to drop.
func (w *Writer) sweep(ctx context.Context) {
	stager, stages := w.conn.(Stager)
	if !stages {
		return
	}
	names, _ := stager.Abandoned(ctx, "^"+stagePrefix+"[a-z2-7]{26}$")
	for _, name := range names {
		if w.conn.Exec(ctx, Statement("DROP TABLE %s", name)) == nil {
			fmt.Fprintf(w.job.Log, "dropped %s, which a dead transfer left\n", name)
		}
	}
}
