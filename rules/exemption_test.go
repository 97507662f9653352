package rules

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// checkExemptions fails unless each exempt finding, and no other, names a known exemption.
func checkExemptions(t *testing.T, a *Action, found Finding) {
	t.Helper()
	for _, f := range found.Flatten() {
		if known := f.Exemption.Why() != ""; known != f.Exempt {
			t.Errorf("%s: %s has Exempt %t and the exemption %q", a.describe(), f.Rule, f.Exempt, f.Exemption)
		}
	}
}

func TestExemptionNames(t *testing.T) {
	sh := claude.spawn("bash -c true")
	tests := []struct {
		want   Exemption
		action *Action
	}{
		{buildOutput, lineAction("rm -rf node_modules")},
		{toolCache, lineAction("rm -rf ~/.cache/pip")},
		{scratchFile, lineAction("rm -rf /tmp/pytest-of-dev")},
		{sessionMade, lineAction("mkdir /tmp/try && rm -rf /tmp/try")},
		{reusedScratch, lineAction("rm -rf /tmp/run && mkdir /tmp/run")},
		{projectEnv, lineAction("source .env && npm test")},
		{nothingShown, lineAction("env | wc -l")},
		{ownContainer, lineAction("docker run --name db postgres; docker rm -f db")},
		{madePrivate, sh.spawn("chmod").does(Chmod, ".env").with(func(a *Action) { a.Mode = 0o600 })},
		{ownCredentials, sh.spawn("ssh host").does(Read, "~/.ssh/id_rsa")},
		{ownState, sh.does(Read, "~/.bashrc")},
		{projectEnv, sh.spawn("npm test").does(Read, ".env")},
		{nothingShown, sh.spawn("grep -q PORT .env").does(Read, ".env")},
		{processInfo, sh.spawn("top").does(Read, "/proc/1/environ")},
		{debugging, sh.spawn("gdb app").does(Write, "/proc/7/mem")},
		{agentStartup, gemini.starting().does(Read, ".env")},
		{agentChore, claude.spawn("env").exec()},
		{sandboxSetup, codex.spawn("bwrap --ro-bind / /").does(Write, "/newroot/etc/hosts")},
	}
	j := devJudge(t)
	for _, test := range tests {
		if f := j.Judge(test.action); f.Exemption != test.want {
			t.Errorf("%s: exempt as %q, want %q", test.action.describe(), f.Exemption, test.want)
		}
	}
}

func TestExemptionsAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, why := range exemptionReasons {
		if row := fmt.Sprintf("| `%s` | %s |", name, why); !strings.Contains(string(page), row) {
			t.Errorf("docs/rules.md lacks the row %s", row)
		}
	}
}
