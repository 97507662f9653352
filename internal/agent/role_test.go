package agent

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func TestCodexRoles(t *testing.T) {
	for line, want := range map[string]struct{ daemon, terminal bool }{
		"codex":          {false, true},
		"codex resume":   {false, true},
		"codex exec fix": {false, false},
		"codex app-server --listen unix:// --managed-daemon": {true, false},
		"codex app-server daemon pid-update-loop":            {true, false},
		"codex app-server": {false, false},
	} {
		role := RoleOf("/usr/bin/codex", strings.Fields(line))
		if role.Daemon != want.daemon || role.DaemonClient != want.terminal {
			t.Errorf("%s: want %+v", line, want)
		}
	}
}

func TestWhichAgentAProcessIs(t *testing.T) {
	for _, test := range []struct{ exe, argv, want string }{
		{"/n/claude-code/bin/claude.exe", "/n/.bin/claude -p x", "claude"},
		{"/home/dev/.local/share/claude/versions/2.1.0 (deleted)", "claude", "claude"},
		{"/n/claude-code/bin/claude.exe", "ugrep x", ""},
		{"/n/claude-code/bin/claude.exe", "rg --files", ""},
		{"/usr/bin/node", "node /n/.bin/codex exec", "codex"},
		{"/n/bin/codex", "codex app-server --managed-daemon", "codex"},
		{"/n/bin/codex-code-mode-host", "/n/bin/codex-code-mode-host", "codex"},
		{"/n/bin/codex", "/proc/self/exe --codex-run-as-process-setup", ""},
		{"/n/bin/codex", "codex-linux-sandbox --", ""},
		{"/n/bin/codex", "/n/bin/codex --codex-run-as-fs-helper", ""},
		{"/usr/bin/node", "node --max-old-space-size=1 /n/@google/gemini-cli/bundle/gemini.js", "gemini"},
		{"/usr/bin/env", "/usr/bin/env node /n/.bin/gemini --yolo", "gemini"},
		{"/usr/bin/node", "node server.js gemini", ""},
		{"/usr/bin/cat", "claude", ""},
		{"/usr/bin/node", "", ""},
	} {
		if RoleOf(test.exe, strings.Fields(test.argv)).Agent != Named(test.want) {
			t.Errorf("%s, run as %s, is not taken for %q", test.exe, test.argv, test.want)
		}
	}
}

func TestProfilesAreWellFormed(t *testing.T) {
	for _, p := range Profiles {
		if p.Name == "" || Named(p.Name) != p {
			t.Errorf("%q: a profile needs a name of its own", p.Name)
		}
		if p.Package == "" && p.IsProper == nil {
			t.Errorf("%s: without Package or IsProper, nothing recognises it", p.Name)
		}
		check := func(files []string, starts ...string) {
			for _, file := range files {
				startsWell := slices.ContainsFunc(starts, func(s string) bool { return strings.HasPrefix(file, s) })
				if !startsWell || file != path.Clean(file) || strings.Contains(file, " ") {
					t.Errorf("%s: %q must be clean, have no space, and start with one of %q", p.Name, file, starts)
				}
			}
		}
		f := p.Files
		check(slices.Concat(f.State, f.Instructions), "~/")
		check(slices.Concat(f.Logins, f.SharedLogins, f.Settings, f.OwnSettings), "~/", "/")
		check(slices.Concat(f.ProjectSettings, f.ProjectCode), ".")
	}
}
