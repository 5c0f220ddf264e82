package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/sealane-dev/sealane/internal/workflow"
)

// list ends a command with a table, or with the items as JSON.
func list[T any](s *session, items []T, err error, headings string, row func(T) []any) error {
	return s.show(items, err, func() { printTable(s, items, headings, row) })
}

// printTable aligns by hand, since text/tabwriter takes a Chinese character for one column.
func printTable[T any](s *session, items []T, headings string, row func(T) []any) {
	rows := [][]string{strings.Fields(headings)}
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cells = append(cells, cell(value))
		}
		rows = append(rows, cells)
	}
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for i, text := range cells {
			widths[i] = max(widths[i], columns(text))
		}
	}
	out := bufio.NewWriter(s.forPeople())
	defer out.Flush()
	for _, cells := range rows {
		for i, text := range cells[:len(cells)-1] {
			cells[i] += strings.Repeat(" ", widths[i]-columns(text))
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}

func cell(value any) string {
	if t, isTime := value.(time.Time); isTime && t.IsZero() {
		return ""
	} else if isTime {
		return t.Format("2006-01-02 15:04:05Z07:00")
	}
	return printable(fmt.Sprint(value))
}

// unlessZero leaves a cell empty for a number that means none.
func unlessZero(n int) any {
	if n == 0 {
		return ""
	}
	return n
}

// took is the cell for how long something that has ended ran.
func took(started, ended time.Time) any {
	if started.IsZero() || ended.IsZero() {
		return ""
	}
	return elapsed(ended.Sub(started))
}

func columns(text string) (n int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n += 2
		} else if !unicode.Is(unicode.Mn, r) {
			n++
		}
	}
	return n
}

// printable spells out what would move a terminal's cursor or change its state.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func printableProblems(problems workflow.Problems) workflow.Problems {
	problems = slices.Clone(problems)
	for i, p := range problems {
		problems[i].File, problems[i].Message = printable(p.File), printableLines(p.Message)
	}
	return problems
}
