package sealane_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/sealane-dev/sealane"
)

// returning is a pipeline whose step returns value, and must do so only once.
func returning[T any](t *testing.T, value T) *sealane.Pipeline[int, T] {
	once := false
	return build(t, func(in number) sealane.Flow[T] {
		return sealane.Do(sealane.Do(in, "make", func(context.Context, int) (T, error) {
			if once {
				t.Errorf("the step that makes a %T ran again", value)
			}
			once = true
			return value, nil
		}, sealane.Retry{Times: 1}), "flaky", failingOnce[T]())
	})
}

func survives[T any](t *testing.T, value T) {
	t.Helper()
	pipeline, key := returning(t, value), inFolder(t)
	wantError(t, pipeline, 0, errBroken, "", key)
	got, err := pipeline.Run(t.Context(), 0, key)
	before, _ := json.Marshal(value)
	if after, _ := json.Marshal(got); err != nil || string(after) != string(before) {
		t.Errorf("%s came back as %s, %v", before, after, err)
	}
}

func isRefused[T any](t *testing.T, value T, text string) {
	t.Helper()
	wantError(t, returning(t, value), 0, sealane.ErrUnencodable, text, inFolder(t))
}

type (
	stamped struct {
		time.Time // takes over the JSON of the whole
		Note      string
	}
	secret string
	period struct{ start time.Time }
	tree   struct{ Children []*tree }
)

func (secret) MarshalText() ([]byte, error)       { return []byte("***"), nil }
func (p period) MarshalText() ([]byte, error)     { return p.start.MarshalText() }
func (p *period) UnmarshalText(text []byte) error { return p.start.UnmarshalText(text) }

func TestValuesThatSurvive(t *testing.T) {
	type inner struct{ N int64 }
	survives(t, &struct {
		inner
		mu          sync.Mutex
		Now         time.Time
		Period      period
		Empty       []int          `json:",omitempty"`
		NoMap       map[string]int `json:",omitempty"`
		Big         *big.Int
		IP          net.IP
		Addr        netip.Addr
		URL         url.URL
		Raw, NilRaw json.RawMessage
		Bytes       []byte
		Loose       map[int]any
		Tree        tree
	}{
		inner: inner{math.MaxInt64}, Now: time.Now(), Period: period{time.Now()}, Empty: []int{}, NoMap: map[string]int{},
		Big: new(big.Int).Lsh(big.NewInt(1), 99), IP: net.IP{127, 0, 0, 1}, Addr: netip.IPv6Loopback(), URL: url.URL{Path: "/"},
		Raw: []byte(`{ "a": "<" }`), Bytes: []byte{0, 255}, Loose: map[int]any{1: []any{"a\x00", 1.5, true, nil}}, Tree: tree{[]*tree{{}, nil}},
	})
	survives(t, struct{}{})
	survives[any](t, nil)
	survives[*int](t, nil)
}

func TestValuesThatWouldNotSurvive(t *testing.T) {
	type photo struct{ size int }
	type login struct {
		Password string `json:"-"`
	}
	cycle := &tree{}
	cycle.Children = append(cycle.Children, cycle)
	isRefused(t, []photo{{}, {1}}, "step make: the value would not survive a checkpoint: ([]sealane_test.photo)[1].size is left out of JSON")
	isRefused(t, login{"x"}, ".Password is left out")
	isRefused(t, map[string]any{"n": 1}, `["n"] holds int, which comes back from JSON as float64`)
	isRefused[fmt.Stringer](t, time.Second, "cannot unmarshal")
	isRefused(t, errBroken, "cannot unmarshal")
	isRefused(t, math.NaN(), "NaN")
	isRefused(t, "caf\xe9", "not UTF-8")
	isRefused(t, map[string]int{"\xff": 1}, "without its key")
	isRefused(t, make(chan int), "unsupported type")
	isRefused(t, cycle, "cycle")
	isRefused(t, stamped{time.Now(), "lost"}, ".Note comes back from JSON changed")
	isRefused(t, secret("lost"), "comes back from JSON changed")

	pipeline := build(t, func(in sealane.Flow[photo]) sealane.Flow[photo] { return sealane.Do(in, "same", same[photo]) })
	wantError(t, pipeline, photo{1}, sealane.ErrUnencodable, "the input: ", inFolder(t))
	wantResult(t, pipeline, photo{1}, photo{1})
}
