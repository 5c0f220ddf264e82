// Package rows is the contract between a transfer and what it reads and writes.
//
// Values travel as text, spelled as their [Type] says, so none passes through a
// float or the host's time zone. [Fit] decides whether one survives in a column.
package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A Type says how a column's values are spelled.
type Type int

// The types.
const (
	Untyped  Type = iota // text in a file, which may spell any type
	Text                 // also any type of a database that is not listed here
	Int                  // -12
	Decimal              // -12.50
	Float                // -1.25e+30, or NaN, in digits that give the same float back
	Bool                 // true or false
	Date                 // 2027-01-31
	Time                 // 23:59:59.999999
	DateTime             // 2027-01-31 23:59:59.999999, on no particular clock
	Instant              // the same, then an offset such as +08:00
	Binary               // the bytes themselves
	JSON                 // a document
	Any                  // a JSON value that stands for text, a number or a document
)

// A Column has a name and a type. A target's also has its limits.
type Column struct {
	Name string
	// Nameless is set if Name is only the place, from 1, of a column in a file.
	Nameless bool
	Type     Type
	// Size is the most characters of Text, the exact bytes of Binary, or the bits
	// of a Float; 0 for no limit.
	Size int
	// Scale is how many digits after the point are kept, if Scaled is set.
	Scale    int
	Scaled   bool
	Required bool           // NULL is refused
	Clock    *time.Location // an Instant's offset must be this zone's; default UTC
	Declared string         // the database's own name for the type
}

// A Row has a value for each column. Nil is NULL.
type Row [][]byte

// MaxRow bounds a row in a file, in bytes.
const MaxRow = 64 << 20

// A Reader is where rows come from.
type Reader interface {
	// Parts divides the rows, for so many goroutines, each into exactly one part.
	Parts(ctx context.Context, job *Job, parallel int) ([]Part, error)
	Close()
}

// A Part is a share of the rows, which can be read beside the others.
type Part struct {
	// Unit is what a row's number counts, for messages: "sales.csv line".
	Unit string
	Read func(context.Context, Sink) error
}

// A Sink takes one part. It keeps no row after a call.
type Sink interface {
	// Begin comes before any row.
	Begin([]Column) error
	Add(number int64, row Row) error
	// Reject takes text that is no row, and says whether to go on.
	Reject(number int64, text []byte, cause error) error
	// Progress says what share of the part has been read, if that is known.
	Progress(share float64)
}

// A Writer is where rows go. Nothing that it is given shows before Publish,
// unless it has told [Job.Intend] so. Its methods are called in this order.
type Writer interface {
	// Recover returns the totals if an earlier attempt has published, else nil.
	Recover(context.Context, *Job) (*Totals, error)
	// Open returns the target's column for each given one, which is found by its
	// name, or its place if it is nameless, and how many of the lanes it takes.
	Open(ctx context.Context, columns []Column, lanes int) ([]Column, int, error)
	// Write is called by one goroutine for each lane, with values that fit.
	Write(ctx context.Context, lane int, batch *Batch) error
	Publish(context.Context, Totals) error
	// Close discards whatever is not published.
	Close()
}

// A Mode says what becomes of the rows that a target has already.
type Mode string

// The modes.
const (
	Append  Mode = "append"
	Upsert  Mode = "upsert"
	Replace Mode = "replace"
	Create  Mode = "create" // for files: there must be none
)

// Totals count a transfer's rows.
type Totals struct {
	Rows     int64 `json:"rows"`
	Rejected int64 `json:"rejected"`
}

// A Job is what a transfer lends its reader and writer.
type Job struct {
	ID string // the same for every attempt at one transfer
	// Resumed is set if an earlier attempt may have published under ID.
	Resumed bool
	// Kept is stored by Intend for later attempts, for a target that keeps no totals.
	Kept Totals
	Log  io.Writer
	Zone *time.Location
	// Intend must come before anything is published. If Recover will not be able to
	// tell whether that happened, checkable is false, and no attempt follows by itself.
	Intend func(ctx context.Context, checkable bool) error
	// Tolerant is set if rows may be rejected.
	Tolerant bool
	// Reject takes a row that the target refused, and says whether to go on.
	Reject func(batch *Batch, row int, cause error) error
}

// A Refusal blames a write's failure on its rows, not on the target.
type Refusal struct {
	Row int // counted from 1 among those written at once; 0 if not known
	Err error
}

func (r *Refusal) Error() string { return r.Err.Error() }

// Refuse blames a column of the row with this index.
func Refuse(index int, column Column, cause error) error {
	return &Refusal{index + 1, fmt.Errorf("column %q: %w", column.Name, cause)}
}

// ErrNotUTF8 is the fault of text whose bytes do not decode.
var ErrNotUTF8 = errors.New("is not UTF-8; name the file's encoding, as in encoding: gbk, or use a binary column")
