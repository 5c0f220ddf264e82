package run

import (
	"time"

	"github.com/sealane-dev/sealane/internal/task"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// Scope returns what the expressions of an attempt's task can see.
func (s *State) Scope(id task.ID) (*workflow.Scope, error) {
	u := s.unit(id.Task, id.Shard)
	scope := s.scopeOf(u.node)
	if id.Shard == 0 {
		return scope, nil
	}
	own := *scope
	return &own, s.shardScope(u, &own)
}

func (s *State) scopeOf(n *node) *workflow.Scope {
	if s.scope == nil {
		date := s.run.Date.In(s.graph.Zone)
		s.scope = &workflow.Scope{
			Params: s.graph.Workflow.Values(s.run.Params),
			Zone:   s.graph.Zone,
			Run: workflow.RunScope{
				ID:       int(s.run.ID),
				Workflow: s.graph.Workflow.Name,
				Time:     s.run.Time.In(s.graph.Zone).Format(time.RFC3339),
				Date:     date.Format(time.DateOnly),
				Period:   date.Format(time.RFC3339),
			},
		}
	}
	if len(n.Reads) == 0 {
		return s.scope
	}
	scope := *s.scope
	scope.Tasks = make(map[string]workflow.TaskScope, len(n.Reads))
	for _, i := range n.Reads {
		read := &s.nodes[i]
		scope.Tasks[read.Name] = workflow.TaskScope{State: string(read.whole.State), Outputs: read.decodeOutputs()}
	}
	return &scope
}

func (n *node) decodeOutputs() any {
	switch {
	case n.outputs != nil:
	case n.Shards == nil:
		n.outputs = n.whole.decodeOutput()
	default:
		outputs := make([]any, n.whole.Shards)
		for i, shard := range n.shards() {
			outputs[i] = shard.decodeOutput()
		}
		n.outputs = outputs
	}
	return n.outputs
}

// decodeOutput gives an empty map for no output, so that ?? can supply a fallback.
func (u *unit) decodeOutput() any {
	if value, err := workflow.Decode(u.Output); err == nil && value != nil {
		return value
	}
	return map[string]any{}
}
