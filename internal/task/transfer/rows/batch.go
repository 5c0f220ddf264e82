package rows

import "fmt"

// A Batch holds rows of one part, in few allocations that last.
type Batch struct {
	Unit    string // the part's
	width   int
	data    []byte
	ends    []int // of each value in data; the complement for NULL
	numbers []int64
}

// Reset empties the batch, for rows of this many columns.
func (b *Batch) Reset(unit string, width int) {
	if b.data == nil {
		b.data = []byte{} // lest an empty value pass for NULL
	}
	*b = Batch{unit, width, b.data[:0], append(b.ends[:0], 0), b.numbers[:0]}
}

// Add copies a row.
func (b *Batch) Add(number int64, row Row) {
	for _, value := range row {
		b.data = append(b.data, value...)
		end := len(b.data)
		if value == nil {
			end = ^end
		}
		b.ends = append(b.ends, end)
	}
	b.numbers = append(b.numbers, number)
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.numbers) }

// Bytes returns the length of all values.
func (b *Batch) Bytes() int { return len(b.data) }

// Size returns about how many bytes the rows take.
func (b *Batch) Size() int { return len(b.data) + 8*(len(b.ends)+len(b.numbers)) }

// Value returns one value, or nil for NULL.
func (b *Batch) Value(row, column int) []byte {
	i := row*b.width + column
	start, end := b.ends[i], b.ends[i+1]
	if end < 0 {
		return nil
	}
	return b.data[max(start, ^start):end]
}

// Where names a row for people.
func (b *Batch) Where(row int) string { return fmt.Sprint(b.Unit, " ", b.numbers[row]) }

// Slice returns a view of the rows [from, to), which is only to be read.
func (b *Batch) Slice(from, to int) *Batch {
	return &Batch{b.Unit, b.width, b.data, b.ends[from*b.width : to*b.width+1], b.numbers[from:to]}
}
