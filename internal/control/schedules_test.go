package control_test

import (
	"testing"
	"time"
)

func TestAFiringIsNeitherMissedNorDoubledWhereverTheServerCrashes(t *testing.T) {
	withRig(t, func(r *rig) {
		r.apply(files{"sales": `{schedule: "0 * * * *", date: {period: hour}, tasks: {load: {shell: ok}}}`})
		for n := range 4 {
			r.crashAt(n/2+1, n%2 == 0)
			r.pass(time.Hour)
			equal(r, "crashed", r.crashed(), true)
		}
		r.expectRuns("sales", "01-04T01 succeeded", "01-04T02 succeeded", "01-04T03 succeeded", "01-04T04 succeeded")
		r.expectStarts("sales.load 01-04T01", "sales.load 01-04T02", "sales.load 01-04T03", "sales.load 01-04T04")
	})
}
