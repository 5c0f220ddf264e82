package workflow

import (
	"maps"
	"slices"
)

func (g *Graph) clone() *Graph {
	twin := *g
	twin.Nodes = slices.Clone(g.Nodes)
	return &twin
}

// AssumingMet returns the graph with its waits and approvals doing nothing.
func (g *Graph) AssumingMet() *Graph {
	g = g.clone()
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Task.Action.Type == WaitType || n.Task.Action.Type == ApprovalType {
			n.Action = Action{Type: Noop}
		}
	}
	return g
}

// Rehearsal returns the graph in which placeholders that read other tasks, or a
// shard, stay as they are written. It also lists those, by node.
func (g *Graph) Rehearsal() (_ *Graph, open [][]string) {
	g, open = g.clone(), make([][]string, len(g.Nodes))
	for i := range g.Nodes {
		n := &g.Nodes[i]
		n.templates = maps.Clone(n.templates)
		for text, t := range n.templates {
			known := &template{literals: []string{t.literals[0]}}
			for j, e := range t.expressions {
				if len(e.uses.tasks) == 0 && !e.uses.shard {
					known.expressions, known.literals = append(known.expressions, e), append(known.literals, "")
				} else {
					open[i] = append(open[i], Placeholder+" "+e.text+" }}")
					known.literals[len(known.expressions)] += open[i][len(open[i])-1]
				}
				known.literals[len(known.expressions)] += t.literals[j+1]
			}
			n.templates[text] = known
		}
		slices.Sort(open[i])
		open[i] = slices.Compact(open[i])
	}
	return g, open
}
