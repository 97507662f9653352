package main

import (
	"slices"
	"strings"
	"testing"
)

func TestFlagsFirst(t *testing.T) {
	for given, want := range map[string]string{
		"--pid 1 2 3 --mode kill":        "--pid 1 --mode kill -- 2 3",
		"--pid --mode kill":              "--pid  --mode kill",
		"--verbose --pid":                "--verbose --pid ",
		"--mode kill run -- ls --color":  "run --mode kill -- ls --color",
		"run ls --verbose":               "run --verbose -- ls",
		"check git reset --hard":         "check -- git reset --hard",
		"check --json git checkout -- .": "check --json -- git checkout -- .",
		"check npm i --workspace web":    "check -- npm i --workspace web",
		"check prettier --write a.js":    "check -- prettier --write a.js",
		"check env --cwd /a --json":      "check --cwd /a --json -- env",
		"check a|b --json":               "check --json -- a|b",
		"approve 7 --scope always":       "approve --scope always -- 7",
	} {
		got := flagsFirst(newApp(), append([]string{"agentwatch"}, strings.Fields(given)...))
		if got := strings.Join(got[1:], " "); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestParsePIDsTakesWhatPgrepGives(t *testing.T) {
	if got, err := parsePIDs([]string{"12\n34", "56,78"}); err != nil || !slices.Equal(got, []int{12, 34, 56, 78}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parsePIDs([]string{"12", "claude"}); err == nil || !strings.Contains(err.Error(), `"claude"`) {
		t.Errorf("a name gave %v", err)
	}
}
