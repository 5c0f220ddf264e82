package control

import (
	"context"
	"sync"
)

// A mailbox carries messages from the engine's loop, which must never wait, to
// one goroutine that may.
type mailbox[T any] struct {
	mu       sync.Mutex
	messages []T
	arrived  chan struct{}
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{arrived: make(chan struct{}, 1)} }

func (m *mailbox[T]) post(message T) {
	m.mu.Lock()
	m.messages = append(m.messages, message)
	m.mu.Unlock()
	ring(m.arrived)
}

// serve hands over all that has gathered, again and again, until ctx ends or handle fails.
func (m *mailbox[T]) serve(ctx context.Context, handle func(context.Context, []T) error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.arrived:
		}
		m.mu.Lock()
		messages := m.messages
		m.messages = nil
		m.mu.Unlock()
		if err := handle(ctx, messages); err != nil {
			return err
		}
	}
}

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}
