package table

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/sealane-dev/sealane/internal/task/sql"
	"github.com/sealane-dev/sealane/internal/task/transfer/rows"
)

// A Select is a Query, or else Columns of a Table Where something holds. All
// are SQL text, as is Key, by which the rows may be split.
type Select struct {
	Database
	Query                 string
	Columns, Table, Where string
	Args                  sql.Args
	Key                   string
	// KeyIsHint has the rows read in one part if the key cannot split them.
	KeyIsHint bool
}

// A Reader reads the rows of several selects as one table's.
type Reader struct {
	Selects []Select
	held    []Conn // whose snapshots the parts share
}

// Close implements [rows.Reader].
func (r *Reader) Close() {
	for _, conn := range r.held {
		conn.Close()
	}
}

// Parts implements [rows.Reader].
func (r *Reader) Parts(ctx context.Context, job *rows.Job, parallel int) (parts []rows.Part, err error) {
	for i, s := range r.Selects {
		p := plan{Select: s, job: job}
		if len(r.Selects) > 1 {
			p.label = fmt.Sprintf("select %d, ", i+1)
		}
		if err := p.bind(); err != nil {
			return nil, err
		}
		var ranges []string
		if parallel > 1 && s.Key != "" {
			conn, err := s.Connect(ctx, s.Source, job.Zone)
			if err != nil {
				return nil, err
			}
			r.held = append(r.held, conn)
			if ranges, err = p.split(ctx, conn, parallel); err != nil {
				return nil, err
			}
		}
		if ranges == nil {
			parts = append(parts, p.part(p.label+"row", p.whole))
		}
		for _, keys := range ranges {
			parts = append(parts, p.part(p.label+keys+", row", fmt.Sprintf("SELECT %s FROM %s AND %s", p.Columns, p.from, keys)))
		}
	}
	return parts, nil
}

type plan struct {
	Select
	job   *rows.Job
	label string
	whole string // the statement for all rows
	from  string // the same after its FROM, ending in a condition
	args  []any
	setup []string // what each part runs first
}

func (p *plan) bind() error {
	text := p.Query
	if text == "" {
		text = p.Where
	}
	bound, err := sql.Bind(p.Kind.Name, p.Args, text)
	if err != nil {
		return err
	}
	switch script := bound[0]; {
	case len(script) > 1, len(script) == 0 && p.Query != "":
		return errors.New("a transfer reads exactly one statement; put any others in a sql task")
	case len(script) == 0:
		text = "1 = 1"
	default:
		text, p.args = script[0].Text, script[0].Args
	}
	if p.Query != "" {
		p.whole, p.Columns, p.from = text, "*", fmt.Sprintf("(%s) q WHERE 1 = 1", text)
	} else {
		p.from = fmt.Sprintf("%s WHERE (%s)", p.Table, text)
		p.whole = fmt.Sprintf("SELECT %s FROM %s", p.Columns, p.from)
	}
	return nil
}

// partsEach is for each goroutine, so that keys which bunch leave none idle.
const partsEach = 4

// split returns conditions of which each row meets exactly one, whatever its key.
func (p *plan) split(ctx context.Context, conn Conn, parallel int) (ranges []string, err error) {
	sharer, shares := conn.(Sharer)
	if shares {
		if p.setup, err = sharer.Share(ctx); err != nil {
			return nil, err
		}
	}
	low, high, err := p.bounds(ctx, conn)
	if err != nil && p.KeyIsHint && ctx.Err() == nil {
		p.setup = nil
		fmt.Fprintf(p.job.Log, "reading in one part: %v\n", err)
		return nil, nil
	} else if err != nil || low == nil || low.Cmp(high) == 0 {
		return nil, err
	}
	step := new(big.Int).Sub(high, low)
	step.Div(step, big.NewInt(int64(parallel*partsEach))).Add(step, big.NewInt(1))
	low.Add(low, step)
	ranges = []string{fmt.Sprintf("(%s < %v OR %[1]s IS NULL)", p.Key, low)}
	for next := new(big.Int); next.Add(low, step).Cmp(high) <= 0; low.Set(next) {
		ranges = append(ranges, fmt.Sprintf("%s >= %v AND %[1]s < %[3]v", p.Key, low, next))
	}
	ranges = append(ranges, fmt.Sprintf("%s >= %v", p.Key, low))
	if shares {
		fmt.Fprintf(p.job.Log, "reading %d ranges of %s, from one snapshot\n", len(ranges), p.Key)
	} else {
		fmt.Fprintf(p.job.Log, "reading %d ranges of %s, not from one snapshot: each is read as it is when its turn comes\n", len(ranges), p.Key)
	}
	return ranges, nil
}

// bounds returns nil if no row has a key.
func (p *plan) bounds(ctx context.Context, conn Conn) (low, high *big.Int, err error) {
	// Other types compare by collations and conversions that ranges cannot be sure of.
	notWhole := errors.New("it is not a whole number; choose a column that is, or read with parallel: 1")
	query := sql.Statement{Text: fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", p.Key, p.from), Args: p.args}
	err = conn.Query(ctx, query, func(columns []rows.Column) error {
		if t := columns[0].Type; t != rows.Int && t != rows.Decimal && t != rows.Any {
			return notWhole
		}
		return nil
	}, func(row rows.Row) error {
		low, _ = new(big.Int).SetString(string(row[0]), 10)
		high, _ = new(big.Int).SetString(string(row[1]), 10)
		if row[0] != nil && (low == nil || high == nil) {
			return notWhole
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the rows cannot be split by %s: %w", p.Key, err)
	}
	return low, high, nil
}

func (p *plan) part(unit, text string) rows.Part {
	return rows.Part{Unit: unit, Read: func(ctx context.Context, sink rows.Sink) error {
		conn, err := p.Connect(ctx, p.Source, p.job.Zone)
		if err != nil {
			return err
		}
		defer conn.Close()
		for _, statement := range p.setup {
			if _, err := Strings(ctx, conn, statement); err != nil {
				return err
			}
		}
		var number int64
		var stopped error // by the sink, which has said where
		err = conn.Query(ctx, sql.Statement{Text: text, Args: p.args}, func(columns []rows.Column) error {
			stopped = sink.Begin(columns)
			return stopped
		}, func(row rows.Row) error {
			number++
			stopped = sink.Add(number, row)
			return stopped
		})
		if err == nil || stopped != nil {
			return stopped
		}
		return fmt.Errorf("read from source %q: %w", p.Name, err)
	}}
}
