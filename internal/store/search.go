package store

import (
	"context"
	"strings"
)

// A Match is a project, a workflow of it, or a task of that.
type Match struct {
	Project  string `json:"project"`
	Workflow string `json:"workflow,omitempty"`
	Task     string `json:"task,omitempty"`
}

var likeEscapes = strings.NewReplacer(`!`, `!!`, `%`, `!%`, `_`, `!_`)

// Search returns the first 30 whose name holds text: projects, then workflows,
// then the tasks of latest versions.
func (s *Store) Search(ctx context.Context, text string) ([]Match, error) {
	pattern := "%" + likeEscapes.Replace(text) + "%"
	return all(ctx, s, func(scan Scan) (m Match, err error) {
		var rank int64
		err = scan(&rank, &m.Project, &m.Workflow, &m.Task)
		return m, err
	}, `SELECT CAST(0 AS BIGINT), name, '', '' FROM projects WHERE archived = 0 AND lower(name) LIKE lower(?) ESCAPE '!'
		UNION ALL SELECT 1, p.name, w.name, '' FROM workflows w JOIN projects p ON p.id = w.project
			WHERE w.archived = 0 AND lower(w.name) LIKE lower(?) ESCAPE '!'
		UNION ALL SELECT 2, p.name, w.name, t.name FROM workflows w JOIN projects p ON p.id = w.project
			JOIN versions v ON v.workflow = w.id AND v.number = w.latest JOIN graph_tasks t ON t.graph = v.graph
			WHERE w.archived = 0 AND lower(t.name) LIKE lower(?) ESCAPE '!'
		ORDER BY 1, 2, 3, 4 LIMIT 30`, pattern, pattern, pattern)
}
