//go:build unix

package keeper

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A Process is one row of the system's process table.
type Process struct {
	PID, Session  int
	parent, group int
	name          string
	dead          bool // a zombie
}

// A Family is the processes that pass a test, and their descendants, but never
// the caller. All must descend from keepers: since a keeper leads a session,
// their process groups then hold no strangers.
type Family func(Process) bool

func (f Family) members() []Process {
	var members []Process
	others := map[int][]Process{} // by parent
	self := syscall.Getpid()
	for _, p := range processes() {
		switch {
		case p.PID == self:
		case f(p):
			members = append(members, p)
		default:
			others[p.parent] = append(others[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, others[members[i].PID]...)
	}
	return members
}

// extinct looks twice, since one look can miss a process that forks and exits.
func (f Family) extinct() bool {
	for range 2 {
		if len(living(f.members())) > 0 {
			return false
		}
	}
	return true
}

// A Sweep stops a family: SIGTERM, a grace, then SIGKILL until none is left.
type Sweep struct {
	Family Family
	Grace  time.Duration
	// Hurry, once closed, ends the grace, and the wait for processes that this
	// user may not signal.
	Hurry <-chan struct{}
	Say   func(line string) // tells the task's log

	gone func() bool // a cheaper and surer test than reading the process table
}

// Run returns when the family is gone, or names what it had to leave behind.
func (s Sweep) Run() error {
	if s.gone == nil {
		s.gone = s.Family.extinct
	}
	// The second pass is for those that changed group during the first. Later
	// arrivals are spared, being most likely the work of a handler cleaning up.
	told := map[int]bool{}
	for range 2 {
		signal(s.Family.members(), told, syscall.SIGTERM, syscall.SIGCONT)
	}
	if await(s.gone, s.Grace, s.Hurry) {
		return nil
	}
	for warned := false; !s.gone(); time.Sleep(2 * time.Millisecond) {
		members := s.Family.members()
		signal(members, map[int]bool{}, syscall.SIGKILL)
		if members = living(members); len(members) == 0 || slices.ContainsFunc(members, maySignal) {
			continue
		}
		problem := "not permitted to stop " + describe(members)
		if !warned {
			s.Say(problem + "; the task goes on until that ends or its owner stops it")
			warned = true
		}
		select {
		case <-s.Hurry:
			return errors.New(problem)
		case <-time.After(time.Second):
		}
	}
	return nil
}

// signal sends to whole process groups, which no fork can outrun, skipping
// those already told. The ids must be fresh from the process table: the system
// does not reuse one while its group has members, and hands them out in turn.
func signal(members []Process, told map[int]bool, signals ...syscall.Signal) {
	own := syscall.Getpgrp()
	for _, p := range members {
		target := -p.group
		if p.group == own || p.group <= 1 { // to kill, 0 and -1 are not groups
			target = p.PID
		}
		if !told[target] {
			told[target] = true
			for _, sig := range signals {
				_ = syscall.Kill(target, sig)
			}
		}
	}
}

func maySignal(p Process) bool { return !errors.Is(syscall.Kill(p.PID, 0), syscall.EPERM) }

func living(members []Process) []Process {
	return slices.DeleteFunc(members, func(p Process) bool { return p.dead })
}

// await reports whether done came true in time.
func await(done func() bool, limit time.Duration, hurry <-chan struct{}) bool {
	for start, pause := time.Now(), time.Millisecond; !done(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Since(start) >= limit {
			return false
		}
		select {
		case <-hurry:
			return false
		case <-time.After(pause):
		}
	}
	return true
}

func describe(members []Process) (names string) {
	const most = 5
	for i, p := range members {
		if i == most {
			return names + " and " + strconv.Itoa(len(members)-most) + " more"
		}
		if i > 0 {
			names += ", "
		}
		names += p.name + " (pid " + strconv.Itoa(p.PID) + ")"
	}
	return names
}
