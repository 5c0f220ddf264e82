// Package heap gives container/heap a typed face.
package heap

import (
	"container/heap"
	"iter"
	"slices"
)

// A Heap hands out its least item first.
type Heap[T any] struct{ items items[T] }

// New returns an empty heap ordered by less.
func New[T any](less func(a, b T) bool) Heap[T] { return Heap[T]{items[T]{less: less}} }

// Len returns the number of items.
func (h *Heap[T]) Len() int { return len(h.items.list) }

// First returns the least item. The heap must not be empty.
func (h *Heap[T]) First() T { return h.items.list[0] }

// All yields the items in no order.
func (h *Heap[T]) All() iter.Seq[T] { return slices.Values(h.items.list) }

// Push adds an item.
func (h *Heap[T]) Push(item T) { heap.Push(&h.items, item) }

// Pop removes and returns the least item.
func (h *Heap[T]) Pop() T { return heap.Pop(&h.items).(T) }

type items[T any] struct {
	list []T
	less func(a, b T) bool
}

func (s *items[T]) Len() int           { return len(s.list) }
func (s *items[T]) Less(i, j int) bool { return s.less(s.list[i], s.list[j]) }
func (s *items[T]) Swap(i, j int)      { s.list[i], s.list[j] = s.list[j], s.list[i] }
func (s *items[T]) Push(item any)      { s.list = append(s.list, item.(T)) }

func (s *items[T]) Pop() any {
	last := len(s.list) - 1
	item := s.list[last]
	clear(s.list[last:])
	s.list = s.list[:last]
	return item
}
