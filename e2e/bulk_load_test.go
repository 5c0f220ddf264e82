package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sealane-dev/sealane/internal/testserver"
)

// bulkLoad submits a job to a service and polls it. Its #! line matters: under
// the default of bash -u, the unset ${TOKEN} would end it.
const bulkLoad = `
params: {service: {required: true}}
tasks:
  load:
    shell: |
      #!/bin/bash
      API="${service}/pro/proc"
      READER='{
        "table": "events", "partition": ["pt=20270131"]
      }'
      form() { local IFS='&'; echo "$*"; }
      field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
      reply=$(curl -s -d "$(form "src=lake" "readerConfig=${READER}" "token=${TOKEN}")" "${API}/bulkload/create")
      [[ $(field success <<< "${reply}") == true ]] || exit 2
      job=$(field message <<< "${reply}")
      while sleep 0.01; do
        state=$(curl -s "${API}/${job}/info" | field state)
        echo "job ${job} is ${state}"
        case ${state} in
          SUCCESS) exit 0 ;;
          FAILED | KILLED) exit 1 ;;
        esac
      done
`

func TestBulkLoadScript(t *testing.T) {
	testserver.Need(t, "curl")
	for end, status := range map[string]int{"SUCCESS": 0, "FAILED": 1, "KILLED": 1} {
		t.Run(end, func(t *testing.T) {
			b := newBox(t)
			var jobs, polls atomic.Int32
			routes := http.NewServeMux()
			routes.HandleFunc("POST /pro/proc/bulkload/create", func(w http.ResponseWriter, r *http.Request) {
				whole := r.FormValue("readerConfig") == "{\n  \"table\": \"events\", \"partition\": [\"pt=20270131\"]\n}"
				fmt.Fprintf(w, `{"success":"%t","message":"j%d"}`, whole, jobs.Add(1))
			})
			routes.HandleFunc("GET /pro/proc/j1/info", func(w http.ResponseWriter, _ *http.Request) {
				state := "RUNNING"
				if polls.Add(1) > 2 {
					state = end
				}
				fmt.Fprintf(w, `{"state":%q}`, state)
			})
			service := httptest.NewServer(routes)
			defer service.Close()

			b.write("load.yaml", bulkLoad)
			b.run(status, "run", "load.yaml", "--param", "service="+service.URL).
				shows(`^load \| job j1 is RUNNING\nload \| job j1 is RUNNING\nload \| job j1 is ` + end + `$`)
		})
	}
}
