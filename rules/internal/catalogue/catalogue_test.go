package catalogue

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// That the examples are judged as they should be is tested by package rules.

func TestRulesAreComplete(t *testing.T) {
	wellFormed := regexp.MustCompile(`^[a-z]+\.[a-z-]+$`)
	seen := map[string]bool{}
	for _, r := range All {
		if seen[r.ID] || !wellFormed.MatchString(r.ID) {
			t.Errorf("%q: a rule needs an ID of its own, as TOPIC.NAME", r.ID)
		}
		seen[r.ID] = true
		if r.Level < Warning || r.Level > Critical || r.Reason == "" {
			t.Errorf("%s: a rule needs a level and a reason", r.ID)
		}
		if len(r.Examples()) == 0 || len(r.NoMatch) == 0 {
			t.Errorf("%s: a rule needs an example that it flags, and one that it does not", r.ID)
		}
	}
}

func TestEveryRuleIsListed(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Concat(All, []*Rule{PolicyCommand, PolicyRead, PolicyWrite})
	declaration := regexp.MustCompile(`&Rule\{\s*ID: +"(.*?)"`)
	declared := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			declared++
			if !slices.ContainsFunc(listed, func(r *Rule) bool { return r.ID == match[1] }) {
				t.Errorf("%s: add %s to All", file, match[1])
			}
		}
	}
	if declared != len(listed) {
		t.Errorf("%d rules are declared, and %d listed", declared, len(listed))
	}
}
