package agents

import (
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
		argv := strings.Fields(line)
		if IsSharedDaemon("codex", argv) != want.daemon || UsesSharedDaemon("codex", argv) != want.terminal {
			t.Errorf("%s: want %+v", line, want)
		}
	}
}
