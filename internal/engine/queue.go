package engine

import (
	"cmp"

	"github.com/sealane-dev/sealane/internal/heap"
)

// A queue says whose work gets the next free slot. That is the project with the
// fewest attempts running. Within it the highest priority goes first, and equal
// workflows take turns, so that none can starve another by having many runs.
type queue struct {
	shares map[int64]*share // by project, while it has lanes or attempts
	lanes  map[laneKey]*lane
	turn   int // counts up; a lower one has waited longer
}

type share struct {
	project int64
	running int
	turn    int
	lanes   heap.Heap[*lane]
}

type laneKey struct {
	workflow int64
	priority int
}

// A lane holds the runs of one workflow and priority that may have work.
type lane struct {
	laneKey
	turn int
	runs heap.Heap[*liveRun]
}

func (a *lane) before(b *lane) bool { return cmp.Or(b.priority-a.priority, a.turn-b.turn) < 0 }

// before orders the runs of a workflow: by priority, then others ahead of
// backfill, then the oldest date first.
func (a *liveRun) before(b *liveRun) bool {
	return cmp.Or(
		b.spec.Priority-a.spec.Priority,
		cmp.Compare(min(a.spec.Backfill, 1), min(b.spec.Backfill, 1)),
		a.spec.Date.Compare(b.spec.Date),
		cmp.Compare(a.spec.ID, b.spec.ID),
	) < 0
}

func (q *queue) share(project int64) *share {
	s := q.shares[project]
	if s == nil {
		s = &share{project: project, turn: q.turn, lanes: heap.New((*lane).before)}
		q.shares[project] = s
	}
	return s
}

// count notes that a project's attempts have grown or shrunk in number.
func (q *queue) count(project int64, by int) {
	s := q.share(project)
	if s.running += by; s.running == 0 && s.lanes.Len() == 0 {
		delete(q.shares, project)
	}
}

func (q *queue) add(r *liveRun) {
	if r.queued {
		return
	}
	r.queued = true
	key := laneKey{r.spec.Workflow, r.spec.Priority}
	l := q.lanes[key]
	if l == nil {
		q.turn++
		l = &lane{laneKey: key, turn: q.turn, runs: heap.New((*liveRun).before)}
		q.lanes[key] = l
		q.share(r.spec.Project).lanes.Push(l)
	}
	l.runs.Push(r)
}

// take removes the run whose turn it is, or returns nil. Its lane goes to the back.
func (q *queue) take() *liveRun {
	var next *share
	for _, s := range q.shares {
		if s.lanes.Len() > 0 && (next == nil || cmp.Or(s.running-next.running, s.turn-next.turn, int(s.project-next.project)) < 0) {
			next = s
		}
	}
	if next == nil {
		return nil
	}
	q.turn++
	l := next.lanes.Pop()
	r := l.runs.Pop()
	if r.queued, l.turn, next.turn = false, q.turn, q.turn; l.runs.Len() > 0 {
		next.lanes.Push(l)
	} else {
		delete(q.lanes, l.laneKey)
		q.count(next.project, 0)
	}
	return r
}
