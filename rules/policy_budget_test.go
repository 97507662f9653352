package rules

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentwatch/rules/internal/catalogue"
)

// crowdedJudge has as many entries as a policy may hold, each numbered by format.
func crowdedJudge(t testing.TB, effect Effect, format string) *Judge {
	t.Helper()
	var p Policy
	for i := range 5000 {
		p.Entries = append(p.Entries, Entry{Effect: effect, Text: fmt.Sprintf(format, i)})
	}
	j, err := New(Places{Home: devHome, Workspaces: []string{devProject}}, p)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

var longLine = "echo " + strings.Repeat("lorem ipsum deploy 12 ", 9000)

func TestALongLineIsSearchedOnlyForWhatItCouldHold(t *testing.T) {
	for _, format := range []string{`deploy\s+site%d$`, `(?i)\bSITE%d\b`, `(push|site%d$)`} {
		p := meteredPolicy{policy: crowdedJudge(t, FlagCommand, format).policy}
		if found := p.onLine(longLine, nil); len(found) > 0 || p.work.spent > 2*len(longLine) {
			t.Errorf("%s: %d findings in %d steps", format, len(found), p.work.spent)
		}
		if found := p.onLine(longLine+"deploy site4999", nil); len(found) != 1 || !strings.Contains(found[0].Pattern, "4999") {
			t.Errorf("%s: found %+v", format, found)
		}
	}
}

func TestWhatIsTooCostlyToCompareIsAskedAbout(t *testing.T) {
	deep := strings.Repeat("dir/", 50_000) + "a"
	for _, c := range []struct {
		effect Effect
		format string
		action *Action
	}{
		{FlagCommand, `\w+\s[%d]x`, lineAction(longLine)},
		{FlagCommand, `\w+\s[%d]x`, claude.spawn(longLine).exec()},
		{FlagCommand, `\w+\s[%d]x`, lineAction(strings.Repeat("ls; ", 10_000))},
		{FlagCommand, `\w+\s[%d]x`, (&Process{Exe: "/usr/bin/bash", Argv: claudeShell(strings.Repeat("ls; ", 10_000)), Parent: claude}).exec()},
		{ProtectRead, "**/[%d]x", lineAction("cat" + strings.Repeat(" a/b", 10_000))},
		{ProtectRead, "dir/**/[%d]x", lineAction("cat " + deep)},
		{ProtectWrite, "dir/**/[%d]x", &Action{Kind: Write, Path: devProject + "/" + deep}},
	} {
		if f := crowdedJudge(t, c.effect, c.format).Judge(c.action); f.Reason != unjudged().Reason || f.Verdict() != Ask {
			t.Errorf("%s %s: got %s (%s)", c.effect, c.format, f.Verdict(), f.Rule)
		}
	}
}

func TestPermissionsAreGivenUpOnOnceTooCostly(t *testing.T) {
	p := meteredPolicy{policy: crowdedJudge(t, AllowCommand, "rm -rf *x%d *y").policy}
	line := "rm -rf" + strings.Repeat(" src", 50_000)
	found := p.onCommand(strings.Fields(line), line, []Finding{findingOf(catalogue.DeleteRecursive)})
	if len(found) != 1 || !found[0].Flagged() || !p.work.exhausted() || p.work.spent > 2*maxPolicySteps {
		t.Errorf("%d findings in %d steps", len(found), p.work.spent)
	}
}

func TestAWildcardDoesNotAllowWhatWentUnseen(t *testing.T) {
	j, err := New(Places{Home: devHome}, Policy{}.With(Entry{Effect: AllowCommand, Text: "rm *"}))
	if err != nil {
		t.Fatal(err)
	}
	line := "rm -" + strings.Repeat("v", 10_000) + strings.Repeat(" a", 1000) + "; reboot"
	if f := j.Judge(lineAction(line)); !f.Flagged() {
		t.Errorf("allowed by %s", f.Pattern)
	}
}

func TestTrigramsNeverRuleOutAMatch(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"abc", "kS", "été", "ab", "(?i)", "(abd|task)", "(xyz|)", "|", "+", "*", "?", "{0,2}", ".", `\s`, "\uFFFD"})
	rapid.Check(t, func(t *rapid.T) {
		pattern := "b" + strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "pattern"), "")
		c, err := compileFlaggedCommand(Entry{Text: pattern})
		if err != nil {
			t.Skip("not an expression")
		}
		text := "x" + rapid.StringMatching(pattern).Draw(t, "text") + "\xff"
		if got, want := c.foundIn(text, trigramSetOf(text), new(budget)), regexp.MustCompile(pattern).MatchString(text); got != want {
			t.Errorf("%q in %q: got %v", pattern, text, got)
		}
	})
}
