package audit

import (
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

const manual = "../docs/log-format.md"

// TestRecipes runs each command in the manual's console blocks on the fixture,
// and expects the output that follows it there.
func TestRecipes(t *testing.T) {
	recipes := 0
	for block := range strings.SplitSeq(contents(t, manual), "```") {
		block, isConsole := strings.CutPrefix(block, "console\n$ ")
		if !isConsole {
			continue
		}
		for recipe := range strings.SplitSeq(block, "\n$ ") {
			command, want, _ := strings.Cut(recipe, "\n")
			shell := exec.Command("bash", "-o", "pipefail", "-c", `records() { zcat -f "$LOG".* "$LOG"; }; `+command)
			shell.Env = append(os.Environ(), "LOG="+fixture)
			if got, err := shell.CombinedOutput(); err != nil || strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
				t.Errorf("%s: %v\n%s", command, err, got)
			}
			recipes++
		}
	}
	if recipes == 0 {
		t.Error("the manual has no recipes")
	}
}

func TestEveryFieldAndOperationIsDocumented(t *testing.T) {
	var names []string
	for field := range reflect.TypeFor[Record]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	for _, operation := range Operations {
		names = append(names, string(operation))
	}
	for _, name := range names {
		if !strings.Contains(contents(t, manual), "`"+name+"`") {
			t.Errorf("%s does not mention %s", manual, name)
		}
	}
}
