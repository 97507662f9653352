package review

import (
	"strings"

	"agentwatch/audit"
)

// agentState marks the places where the agents keep their transcripts, locks and scratch files.
var agentState = []string{
	"/.claude/", "/.claude.json", "/.codex/", "/.gemini/", "/.cache/claude", "/.local/state/claude/",
	"/tmp/claude-", "/tmp/cc-socks/", "/tmp/codex-", "/tmp/gemini-",
}

// isRoutine reports whether r is a change that no rule minds and no reader
// would: a write to a terminal, to /proc, or to the agent's own state. Files
// in a workspace are never routine, wherever that is.
func isRoutine(r *audit.Record, setup *audit.Setup) bool {
	file := r.Target
	switch {
	case r.Flagged():
		return false
	case !strings.HasPrefix(file, "/"), strings.HasPrefix(file, "/proc/"), // pipe:[1234], or uid_map
		strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/"):
		return true
	case setup == nil:
		return false
	}
	for _, workspace := range setup.Workspaces {
		if len(workspace) > len(setup.Home) && isUnder(file, workspace) {
			return false
		}
	}
	inHome := strings.TrimPrefix(file, setup.Home)
	for _, place := range agentState {
		if strings.HasPrefix(inHome+"/", place) || strings.HasPrefix(file, place) {
			return true
		}
	}
	return false
}

func isUnder(file, dir string) bool {
	rest, found := strings.CutPrefix(file, strings.TrimSuffix(dir, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// bulkNames are directories that tools fill by the thousand.
var bulkNames = []string{"/.git/", "/node_modules/", "/__pycache__/", "/.cache/", "/.npm/", "/site-packages/", "/go/pkg/mod/", "/target/debug/", "/target/release/"}

// bulkDir returns the outermost such directory around file, with its final
// slash, or "" if there is none.
func bulkDir(file string) (dir string) {
	for _, name := range bulkNames {
		if at := strings.Index(file, name); at >= 0 {
			file = file[:at+len(name)]
			dir = file
		}
	}
	return dir
}

// commonDir returns the deepest directory that holds both dir and file, with its final slash.
func commonDir(dir, file string) string {
	if dir == "" {
		dir = file
	}
	n := 0
	for n < len(dir) && n < len(file) && dir[n] == file[n] {
		n++
	}
	return dir[:strings.LastIndexByte(dir[:n], '/')+1]
}

// isRemote reports whether r is a connection to an address, not to a socket's path.
func isRemote(r *audit.Record) bool {
	return r.Type == audit.Network && r.Target != "" && r.Target[0] != '/' && r.Target[0] != '@'
}

// succeeded reports whether r took effect, as far as the log shows.
func succeeded(r *audit.Record) bool {
	return r.Error == "" && (r.Late || r.Status != audit.Blocked && r.Status != audit.Killed)
}
