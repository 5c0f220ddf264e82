package process

import (
	"context"
	"errors"
)

// A Pool runs nothing on Windows, where only tasks written in Go can run.
type Pool struct{}

// NewPool returns a pool that refuses every command.
func NewPool(Config) *Pool { return &Pool{} }

// Run refuses the command.
func (*Pool) Run(context.Context, Command) error {
	return errors.New("tasks that start processes need Linux or macOS; on Windows, use WSL")
}

// Kill has nothing to kill.
func (*Pool) Kill() {}

// Close has nothing to release.
func (*Pool) Close() {}

// StopLeftovers has nothing to find.
func StopLeftovers(string) error { return nil }
