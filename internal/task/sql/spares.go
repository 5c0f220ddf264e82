package sql

import (
	"context"
	"slices"
	"sync"
	"time"
)

// spareLife is long enough for the next task of a chain, and shorter than the
// five seconds that DROP DATABASE waits for other connections to go.
const spareLife = time.Second

// spares are PostgreSQL connections that have been reset. They are kept because
// a new one costs the server a process, and the task several milliseconds.
var spares spareList

type spareList struct {
	mu   sync.Mutex
	list []*spare
}

type spare struct {
	*postgresSession
	expiry *time.Timer
}

func (l *spareList) put(p *postgresSession) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &spare{postgresSession: p}
	s.expiry = time.AfterFunc(spareLife, func() {
		if l.remove(func(other *spare) bool { return other == s }) != nil {
			p.hangUp()
		}
	})
	l.list = append(l.list, s)
}

func (l *spareList) remove(match func(*spare) bool) *postgresSession {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.list, match)
	if i < 0 {
		return nil
	}
	s := l.list[i]
	s.expiry.Stop()
	l.list = slices.Delete(l.list, i, i+1)
	return s.postgresSession
}

func (l *spareList) any(url string) *postgresSession {
	return l.remove(func(s *spare) bool { return s.url == url })
}

// take returns a connection that was made with this URL and still answers, or nil.
func (l *spareList) take(ctx context.Context, url string) *postgresSession {
	p := l.any(url)
	if p != nil && p.prepare(ctx) != nil {
		p.hangUp()
		return nil
	}
	return p
}

func (l *spareList) retire(url string) {
	for p := l.any(url); p != nil; p = l.any(url) {
		p.hangUp()
	}
}
