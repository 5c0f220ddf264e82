package run

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// A choice is the output of a switch.
type choice struct {
	Case    int      `json:"case"` // from 1; 0 if none held
	Skipped []string `json:"skipped"`
}

// choose ends a switch. A task of another case still runs if the chosen branch
// leads to it.
func (s *State) choose(n *node, now time.Time) {
	made := choice{Skipped: []string{}}
	var chosen []int
	for i, condition := range n.Conditions {
		holds := condition == nil
		if !holds {
			var err error
			if holds, err = condition.Bool(s.scopeOf(n)); err != nil {
				s.end(&n.whole, Failed, "switch: "+err.Error(), now)
				return
			}
		}
		if holds {
			made.Case = i + 1
			chosen, _ = s.graph.FindAll(n.Cases[i].Then)
			break
		}
	}
	var reached []bool // costs a walk of the graph, which only a join needs
	for _, one := range n.Cases {
		for _, name := range one.Then {
			i, _ := s.graph.Find(name)
			if reached == nil && len(s.nodes[i].Parents) > 1 {
				reached = s.graph.Downstream(chosen...)
			}
			if !slices.Contains(chosen, i) && (reached == nil || !reached[i]) {
				made.Skipped = append(made.Skipped, name)
			}
		}
	}
	s.touch(&n.whole).Output, _ = json.Marshal(made)
	reason := "no case holds"
	if made.Case > 0 {
		reason = "took case " + strconv.Itoa(made.Case)
	}
	s.end(&n.whole, Succeeded, reason, now)
}

// passedOver says why a task is not for this run, if so.
func (s *State) passedOver(n *node) string {
	if n.LatestOnly && s.run.Backfill != 0 {
		return "it is latest_only, and this is a backfill"
	}
	for _, i := range n.Parents {
		parent := &s.nodes[i]
		if parent.Cases == nil {
			continue
		}
		outputs, _ := parent.decodeOutputs().(map[string]any)
		if skipped, _ := outputs["skipped"].([]any); slices.Contains(skipped, any(n.Name)) {
			return parent.Name + " chose another branch"
		}
	}
	return ""
}
