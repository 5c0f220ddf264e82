package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Pattern spells times. It is written in the letters of Java's
// DateTimeFormatter, as in Spark and Hive, with ISO weeks and English names.
type Pattern struct {
	parts   []patternPart
	letters string // the letter of each field, in order
}

// A patternPart is text to copy, or a field such as yyyy.
type patternPart struct {
	text    string
	isField bool
}

// ParsePattern reads a pattern such as yyyyMMdd. It refuses those that look
// right and are not, such as YYYY-mm-DD.
func ParsePattern(text string) (*Pattern, error) {
	p := &Pattern{}
	err := p.parse(text)
	if err == nil {
		err = p.checkMeaning()
	}
	if err != nil {
		return nil, fmt.Errorf("in pattern %q: %w", text, err)
	}
	return p, nil
}

func (p *Pattern) parse(text string) error {
	if strings.Count(text, "'")%2 != 0 {
		return errors.New("a quote is not closed; write '' for the character itself")
	}
	var letters []byte
	for quoted := false; text != ""; {
		part, length := patternPart{text: text[:1]}, 1
		switch c := text[0]; {
		case strings.HasPrefix(text, "''"):
			length = 2
		case c == '\'':
			quoted, part.text = !quoted, ""
		case quoted:
		case c == '%':
			return errors.New("% belongs to strftime; write letters, as in yyyy-MM-dd HH:mm:ss")
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			length = len(text) - len(strings.TrimLeft(text, text[:1]))
			part = patternPart{text[:length], true}
			if spellField(part.text, time.Time{}) == "" {
				return unknownField(part.text)
			}
			letters = append(letters, c)
		}
		p.parts, text = append(p.parts, part), text[length:]
	}
	p.letters = string(letters)
	return nil
}

func unknownField(field string) error {
	switch field[0] {
	case 'Y':
		return fmt.Errorf("%s is not the year; write yyyy", field)
	case 'D':
		return fmt.Errorf("%s is not the day of the month; write dd, or DDD for the day of the year", field)
	case 'h':
		return fmt.Errorf("%s is the hour on a 12-hour clock; write HH", field)
	case 'S':
		return fmt.Errorf("%s is not the second; write ss", field)
	}
	return fmt.Errorf("%s is not a field; use yyyy, MM, dd, HH, mm or ss, and put text in single quotes", field)
}

func (p *Pattern) checkMeaning() error {
	has := func(letters string) bool { return strings.ContainsAny(p.letters, letters) }
	switch {
	case p.letters == "":
		return errors.New("it has no fields; write letters, as in yyyy-MM-dd HH:mm:ss")
	case has("Y") && !has("w"):
		return errors.New("YYYY is the year of the ISO week, which differs around New Year; write yyyy")
	case has("w") && has("y") && !has("Y"):
		return errors.New("the week's year differs from yyyy around New Year; write YYYY with ww")
	case has("yYd") && strings.Count(p.letters, "m") > strings.Count(p.letters, "Hm"):
		return errors.New("mm is the minute; write MM for the month")
	case strings.Contains(p.letters, "HM") && !strings.Contains(p.letters, "HMd"):
		return errors.New("MM is the month; write mm for the minute")
	}
	return nil
}

// HasClock reports whether the pattern needs more than a date.
func (p *Pattern) HasClock() bool {
	return strings.ContainsAny(p.letters, "HmsSXZ")
}

// Format spells t in its own zone.
func (p *Pattern) Format(t time.Time) string {
	var text strings.Builder
	for _, part := range p.parts {
		if part.isField {
			part.text = spellField(part.text, t)
		}
		text.WriteString(part.text)
	}
	return text.String()
}

var fieldLayouts = [][2]string{
	{"yyyy", "2006"}, {"yy", "06"}, {"M", "1"}, {"MM", "01"}, {"MMM", "Jan"}, {"MMMM", "January"},
	{"d", "2"}, {"dd", "02"}, {"DDD", "002"}, {"EEE", "Mon"}, {"EEEE", "Monday"},
	{"HH", "15"}, {"mm", "04"}, {"ss", "05"}, {"XXX", "Z07:00"}, {"Z", "-0700"},
}

// spellField returns nothing for an unknown field.
func spellField(field string, t time.Time) string {
	if i := slices.IndexFunc(fieldLayouts, func(pair [2]string) bool { return pair[0] == field }); i >= 0 {
		return t.Format(fieldLayouts[i][1])
	}
	year, week := t.ISOWeek()
	switch field {
	case "YYYY":
		return fmt.Sprintf("%04d", year)
	case "ww":
		return fmt.Sprintf("%02d", week)
	case "Q":
		return strconv.Itoa((int(t.Month()) + 2) / 3)
	case "H":
		return strconv.Itoa(t.Hour())
	case "SSS":
		return t.Format(".000")[1:]
	}
	return ""
}
