package manual

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func sampleApp() *cli.App {
	mode := &cli.StringFlag{Name: "mode", Value: "audit", Usage: "the `MODE` to work in"}
	return &cli.App{
		Name:        "tool",
		Usage:       "do things",
		Description: ".dotfile and C:\\dir are 'text'\n\nFor example:\n  tool --mode x ~/a",
		Flags:       []cli.Flag{mode, &cli.BoolFlag{Name: "verbose", Usage: "say more"}},
		Commands: []*cli.Command{
			{Name: "run", Usage: "start one", ArgsUsage: "-- COMMAND", Flags: []cli.Flag{mode, &cli.StringFlag{Name: "log"}}},
			{Name: "policy", Subcommands: []*cli.Command{{Name: "show", Usage: "print it"}, {Name: "reset"}}},
			{Name: "private", Hidden: true},
		},
	}
}

func TestPageAsManShowsIt(t *testing.T) {
	man := exec.Command("man", "--warnings", "--local-file", "-")
	man.Stdin = strings.NewReader(Page(sampleApp(), Section{"FILES", []Entry{{".toolrc", "the settings"}}}))
	var warnings strings.Builder
	man.Stderr = &warnings
	man.Env = append(man.Environ(), "LC_ALL=C.UTF-8")
	shown, err := man.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("man: %v\n%s", err, &warnings)
	}
	text := strings.Join(strings.Fields(string(shown)), " ")
	for _, want := range []string{
		"tool - do things",
		`.dotfile and C:\dir are 'text'`,
		"tool --mode x ~/a",
		`--mode MODE the MODE to work in (default: "audit") --verbose say more COMMANDS`,
		"tool run -- COMMAND start one --mode MODE",
		"tool policy show print it",
		"FILES .toolrc the settings",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, shown)
		}
	}
	if strings.Contains(text, "private") {
		t.Error("a hidden command is in the manual")
	}
}

func TestComplete(t *testing.T) {
	for line, want := range map[string]string{
		"":                      "run policy",
		"p":                     "policy",
		"policy ":               "show reset",
		"--":                    "--mode --verbose",
		"--mode ":               "audit guard",
		"--verbose r":           "run",
		"--mode policy ":        "run policy",
		"--mode=guard run --l":  "--log",
		"run --mode g":          "guard",
		"run --log ":            "",
		"run -- claude --":      "",
		"run -- claude --mode ": "",
	} {
		var got []string
		for _, entry := range Complete(sampleApp(), map[string][]string{"mode": {"audit", "guard"}}, strings.Split(line, " ")) {
			got = append(got, entry.Term)
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}
