package schedule

import (
	"fmt"
	"slices"
	"strings"
)

// Layout returns what [time.Parse] needs to read text that the pattern spells.
func (p *Pattern) Layout() (string, error) {
	var layout string
	for i, part := range p.parts {
		known := slices.IndexFunc(fieldLayouts, func(pair [2]string) bool { return pair[0] == part.text })
		apart := i+1 == len(p.parts) || !p.parts[i+1].isField
		switch {
		case !part.isField && !strings.ContainsAny(part.text, "0123456789"):
			layout += part.text
		case part.text == "SSS" && strings.HasSuffix(layout, "05."):
			layout += "999"
		case part.text == "H":
			layout += "15"
		case !part.isField || known < 0:
			return "", fmt.Errorf("a pattern with %s cannot be read; use yyyy, MM, dd, HH, mm, ss, .SSS and XXX", part.text)
		case apart && (part.text == "MM" || part.text == "dd") && (i == 0 || !p.parts[i-1].isField):
			layout += fieldLayouts[known][1][1:] // its leading zero may be missing
		default:
			layout += fieldLayouts[known][1]
		}
	}
	return layout, nil
}
