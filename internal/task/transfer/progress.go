package transfer

import (
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A Rate limits a whole transfer. Zero is no limit.
type Rate struct {
	Rows  int `json:"rows,omitempty" short:"true" doc:"The most rows a second."`
	Bytes int `json:"bytes,omitempty" doc:"The most bytes of values a second."`
}

type progress struct {
	started       time.Time
	read, written atomic.Int64
	shares        []atomic.Uint32 // of each part that has been read, as a float's bits

	mu  sync.Mutex
	due time.Time // when the last batch may go
}

// pace counts a batch, and returns how long it must wait. Time that was lost is not made up.
func (p *progress) pace(limit Rate, batch *rows.Batch) time.Duration {
	p.read.Add(int64(batch.Len()))
	var takes time.Duration
	if limit.Rows > 0 {
		takes = time.Duration(batch.Len()) * time.Second / time.Duration(limit.Rows)
	}
	if limit.Bytes > 0 {
		takes = max(takes, time.Duration(batch.Bytes())*time.Second/time.Duration(limit.Bytes))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.due = p.due.Add(takes); time.Until(p.due) < 0 {
		p.due = time.Now()
	}
	return time.Until(p.due)
}

// show logs the counts, ever less often, until it is told to stop.
func (p *progress) show(log io.Writer, rejected *atomic.Int64) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for pause := time.Second; ; pause = min(2*pause, 10*time.Second) {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
			var sum float32
			for i := range p.shares {
				sum += math.Float32frombits(p.shares[i].Load())
			}
			var share string
			if sum > 0 {
				share = fmt.Sprintf(", about %.0f%% read", 100*sum/float32(len(p.shares)))
			}
			written := p.written.Load()
			fmt.Fprintf(log, "%d rows read, %d written, %d rejected, %.0f a second%s\n",
				p.read.Load(), written, rejected.Load(), float64(written)/time.Since(p.started).Seconds(), share)
		}
	}()
	return func() { stopped <- struct{}{} }
}
