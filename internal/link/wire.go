// Package link joins an engine to workers that are processes of their own, and
// outlive it. It holds both ends of their protocol.
//
// An attempt runs at most once, and its result is never dropped, because:
//
//   - A worker holds an attempt from its receipt until the engine has stored its
//     result, and the engine sends again only what the worker does not hold.
//   - A worker has finished with one connection before it says on the next what
//     it holds, and the server serves its connections one by one, in that order.
//   - A worker's attempts are lost only once its guard shows that it and all
//     their processes are dead, and the results that it left have been reported.
//
// The caller of [Local.Serve] must hold the data folder's lock.
package link

import (
	"bufio"
	"context"
	"encoding/json"
	"net"
	"sync"

	"github.com/sealane-dev/sealane/internal/task"
)

// version goes up when one end would misunderstand the other. What no version
// may change is hello's version, a refusal, and a worker's files of results.
const version = 1

// A message is one line of JSON with one field set, or none for a heartbeat.
type message struct {
	// From the worker.
	Hello  *hello       `json:"hello,omitempty"` // first, and only then
	Result *task.Result `json:"result,omitempty"`
	Keep   *keep        `json:"keep,omitempty"`

	// From the server.
	Start   *task.Attempt `json:"start,omitempty"`
	Stop    *task.ID      `json:"stop,omitempty"`
	Ack     *task.ID      `json:"ack,omitempty"`     // the result is stored
	Kept    *kept         `json:"kept,omitempty"`    // the answer to a keep
	Drain   bool          `json:"drain,omitempty"`   // no start will follow
	Bye     bool          `json:"bye,omitempty"`     // the server is stopping
	Refusal string        `json:"refusal,omitempty"` // why the hello is not accepted
}

type hello struct {
	Version int       `json:"version"`
	Worker  string    `json:"worker"`
	Slots   int       `json:"slots"` // the most it takes; 0 while it drains
	Holds   []task.ID `json:"holds,omitempty"`
}

// A wire carries messages over one connection. Sending never blocks: what
// gathers during one write goes out in the next.
type wire struct {
	conn    net.Conn
	decoder *json.Decoder
	arrived chan struct{}
	// close drops what is not yet written, and makes receive fail with the cause.
	close context.CancelCauseFunc
	open  context.Context

	mu    sync.Mutex
	queue []message
}

func newWire(conn net.Conn) *wire {
	w := &wire{conn: conn, decoder: json.NewDecoder(conn), arrived: make(chan struct{}, 1)}
	w.open, w.close = context.WithCancelCause(context.Background())
	context.AfterFunc(w.open, func() { _ = conn.Close() })
	go func() { w.close(w.write()) }()
	return w
}

func (w *wire) send(m message) {
	w.mu.Lock()
	w.queue = append(w.queue, m)
	w.mu.Unlock()
	signal(w.arrived)
}

func (w *wire) write() error {
	buffer := bufio.NewWriterSize(w.conn, 32<<10)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	var batch []message
	for {
		select {
		case <-w.arrived:
		case <-w.open.Done():
			return nil
		}
		w.mu.Lock()
		batch, w.queue = w.queue, batch[:0]
		w.mu.Unlock()
		for i := range batch {
			if err := encoder.Encode(&batch[i]); err != nil {
				return err
			}
		}
		clear(batch)
		if err := buffer.Flush(); err != nil {
			return err
		}
	}
}

// receive returns, with an error, as much of the message as it understood.
func (w *wire) receive() (m message, err error) {
	if err = w.decoder.Decode(&m); err != nil && w.open.Err() != nil {
		err = context.Cause(w.open)
	}
	return m, err
}

// signal wakes the reader of a channel that has room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
