package schedule_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sealane-dev/sealane/internal/schedule"
)

const quartzJar = "/usr/share/java/quartz2.jar"

func TestAgreesWithQuartz(t *testing.T) {
	if os.Getenv("SEALANE_SLOW") != "1" {
		t.Skip("compares with Quartz; set SEALANE_SLOW=1")
	}
	_, noJar := os.Stat(quartzJar)
	if _, noJava := exec.LookPath("java"); noJar != nil || noJava != nil {
		const message = "Quartz is not installed; install libquartz2-java and a JDK"
		if os.Getenv("CI") == "true" {
			t.Fatal(message)
		}
		t.Skip(message)
	}

	const cases, firings = 20_000, 12
	g := quartzGenerator{rand.New(rand.NewPCG(1, 2))}
	var questions, answers []string
	for range cases {
		text, after := g.expression(), time.Date(2024, 1, 1, 0, 0, g.IntN(8*365*86400), 0, time.UTC)
		questions = append(questions, fmt.Sprint(after.Unix(), " ", text))
		var answer []string
		s, err := schedule.Rule{Cron: text}.Compile(time.UTC, nil)
		if err == nil {
			for _, firing := range take(s, after, firings) {
				answer = append(answer, strconv.FormatInt(firing.Unix(), 10))
			}
		} else if !strings.Contains(err.Error(), "never fires") {
			t.Fatal(err)
		}
		answers = append(answers, strings.Join(answer, " "))
	}

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	java := exec.CommandContext(ctx, "java", "-cp", quartzJar, "testdata/Firings.java", strconv.Itoa(firings))
	java.Stdin, java.Stderr = strings.NewReader(strings.Join(questions, "\n")), t.Output()
	output, err := java.Output()
	lines := strings.Split(string(output), "\n")
	if err != nil || len(lines) != cases+1 {
		t.Fatalf("Quartz stopped at %q: %v", questions[min(len(lines), cases)-1], err)
	}
	for i, question := range questions {
		if answers[i] != lines[i] {
			t.Errorf("%s\n   got %s\nQuartz %s", question, answers[i], lines[i])
		}
	}
}

type quartzGenerator struct{ *rand.Rand }

func (g quartzGenerator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g quartzGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g quartzGenerator) expression() string {
	weekdays := strings.Fields("SUN MON TUE WED THU FRI SAT")
	day, weekday := "?", "?"
	switch g.IntN(8) {
	case 0, 1, 2:
		day = g.list(1, 31, nil)
	case 3: // Quartz 2.3 can loop forever on L-nW when February has no such day
		day = g.pick("L", "LW", fmt.Sprint("L-", g.between(0, 30)), fmt.Sprint("L-", g.between(0, 27), "W"))
	case 4:
		day = fmt.Sprint(g.between(1, 31), "W")
	case 5, 6:
		weekday = g.list(1, 7, weekdays)
	default:
		name := g.pick(g.pick(weekdays...), fmt.Sprint(g.between(1, 7)))
		weekday = g.pick("L", name+"L", name+"L", fmt.Sprint(name, "#", g.between(1, 5)), fmt.Sprint(name, "#", g.between(1, 5)))
	}
	clock := func(high int) string { return g.pick(g.list(0, high, nil), fmt.Sprint(g.between(0, high))) }
	months := g.pick("*", g.list(1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")))
	// In a month that lacks the day, Quartz 2.3 may still fire 31W, on the 30th.
	if slices.Contains([]string{"29W", "30W", "31W"}, day) {
		months = "1,3,5,7,8,10,12"
	}
	year := g.between(2022, 2034)
	years := g.pick("", "", "*", fmt.Sprint(year), fmt.Sprint(year, ",", year+3), fmt.Sprint(year, "-", year+9, "/", g.between(1, 4)))
	return strings.TrimSpace(strings.Join([]string{clock(59), clock(59), clock(23), day, months, weekday, years}, " "))
}

func (g quartzGenerator) list(low, high int, names []string) string {
	if g.IntN(5) == 0 {
		return "*"
	}
	items := make([]string, g.between(1, 3))
	for i := range items {
		a, b, step := g.between(low, high), g.between(low, high), fmt.Sprint("/", g.between(1, high))
		forms := []string{fmt.Sprint(a), fmt.Sprint(a, "-", b), fmt.Sprint(a, "-", b, step), fmt.Sprint(a, step), "*" + step, step}
		if names != nil { // without a step, which Quartz ignores after a name
			forms = append(forms, names[a-low], names[a-low]+"-"+names[b-low])
		}
		items[i] = g.pick(forms...)
	}
	return strings.Join(items, ",")
}
