package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sealane-dev/sealane/internal/api"
	"github.com/sealane-dev/sealane/internal/control"
)

func (a *app) eventsCommand() *cobra.Command {
	return a.client("events [RUN]", "Print changes as they happen: to every run, or to one until it ends", onRun(func(s *session, id api.OfRun, _ []string) error {
		ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		s.ctx = ctx
		err := s.persist(forever, func() error { return s.listen(id) })
		if ctx.Err() != nil {
			err = nil
		}
		if s.printed {
			fmt.Println("]")
		} else if err == nil {
			return s.show([]control.Event{}, nil, func() {})
		}
		return err
	}))
}

func (s *session) listen(id api.OfRun) error {
	stream, err := api.Events.Open(s.ctx, s.api, api.EventsOf(id), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	pass := func(event control.Event) bool {
		s.printEvent(event)
		return id.Run == 0 || !event.State.Ended()
	}
	if id.Run == 0 {
		fmt.Fprintln(os.Stderr, "Listening to", s.url)
	} else if r, err := api.GetRun.Call(s.ctx, s.api, api.RunWait{OfRun: id}); err != nil {
		return err
	} else if !pass(control.Event{Run: r.ID, State: r.State, Reason: r.Reason, Tasks: r.Tasks}) { // where the changes begin
		return nil
	}
	return api.ReadEvents(stream, pass)
}

// printEvent writes JSON as one array, with an item on each line.
func (s *session) printEvent(event control.Event) {
	if s.json {
		before := "["
		if s.printed {
			before = ","
		}
		text, _ := json.Marshal(event) // it has just been read from JSON
		fmt.Printf("%s%s\n", before, text)
		s.printed = true
		return
	}
	because := func(state any, reason string) string {
		return strings.TrimSuffix(fmt.Sprint(state, ": ", reason), ": ")
	}
	for _, t := range event.Tasks {
		s.say("run %d, %s: %s", event.Run, reportLabel(t), because(t.State, t.Reason))
	}
	if len(event.Tasks) == 0 || event.State.Ended() {
		s.say("run %d: %s", event.Run, because(event.State, event.Reason))
	}
}
