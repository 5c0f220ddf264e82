package link_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/blob"
	"github.com/sealane-dev/sealane/internal/run"
)

// tree stores executable files and returns their tree's hash.
func (r *rig) tree(files map[string]string) string {
	batch := blob.Dir(filepath.Join(r.config.Data, "blobs")).NewBatch()
	defer batch.Discard()
	tree := blob.Tree{}
	for name, text := range files {
		hash, err := batch.Put([]byte(text))
		r.must(err)
		tree[name] = blob.File{Hash: hash, Size: int64(len(text)), Executable: true}
	}
	hash, err := batch.PutTree(tree)
	r.must(err)
	r.must(batch.Commit())
	return hash
}

func (r *rig) awaitFolders(want ...string) {
	r.t.Helper()
	r.await(fmt.Sprint("just the folders ", want), func() bool { return slices.Equal(r.list("runs"), want) })
}

func TestAttemptsShareOneCopyAndARerunGetsAnother(t *testing.T) {
	definition := "tasks:\n"
	for i := range 6 {
		definition += fmt.Sprintf("  t%d: {exec: [../bin/add]}\n", i)
	}
	r := newRig(t, definition+`
  count:
    needs: [t0, t1, t2, t3, t4, t5]
    shell: |
      echo $(wc -l < ../tally) >> "$OUT/counts"
      chmod -R a-w ..
`)
	r.config.Slots = 12
	files := r.tree(map[string]string{"bin/add": "#!/bin/sh\necho >> ../tally\n", "tally": "\n"})
	r.serve()
	for id := int64(1); id <= 4; id++ {
		r.must(r.Submit(r.newRun(run.Spec{ID: id, Files: files, Dir: "flows"})))
	}
	for id := int64(1); id <= 4; id++ {
		r.ends(id, run.Succeeded)
	}
	again := r.restore(4)
	r.must(again.Rerun(nil, time.Now()))
	r.must(r.Submit(again))
	r.ends(4, run.Succeeded)
	r.equal("the lines counted", r.trace("counts")+"\n", strings.Repeat("7\n", 5))
	r.awaitFolders()
}

func TestFolderServesARetryOnAnotherWorker(t *testing.T) {
	r := newRig(t, `tasks: {work: {shell: '[ -e made ] || { touch made; exit 1; }'}}`)
	r.serve()
	r.submit(1)
	r.ends(1, run.Failed)
	id := r.joined()
	r.signal(id, syscall.SIGKILL)
	r.awaitBurial(id)

	r.serve()
	again := r.restore(1)
	r.must(again.Retry(time.Now()))
	r.must(r.Submit(again))
	r.ends(1, run.Succeeded)
	r.awaitFolders()
}

func TestStartSweepsWhatACrashLeft(t *testing.T) {
	r := newRig(t, gated)
	r.runs[1] = run.Run{State: run.Succeeded}
	r.runs[2] = run.Run{State: run.Failed}
	for _, folder := range []string{"runs/1/a", "runs/2/a", "runs/3.x.old/a", "runs/4.local-dead/a", "workers/local-dead"} {
		r.must(os.MkdirAll(filepath.Join(r.config.Data, folder), 0o700))
	}
	r.serve()
	r.awaitFolders("2")
}

func TestFailedCopyLeavesNoFolder(t *testing.T) {
	r := newRig(t, gated)
	files := r.tree(map[string]string{"here": "here", "missing": "missing"})
	r.must(os.Remove(filepath.Join(r.config.Data, "blobs", blob.Hash([]byte("missing")))))
	r.serve()
	r.must(r.Submit(r.newRun(run.Spec{ID: 1, Files: files})))
	r.ends(1, run.Failed)
	if reason := r.firstAttempt(1, "work").Reason; !strings.HasPrefix(reason, "prepare the run's files: ") {
		t.Error("the reason is", reason)
	}
	r.awaitFolders()
}
