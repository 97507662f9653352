package workspace

import (
	"cmp"

	"agentwatch/internal/realpath"
)

// A Fit is how closely a session belongs with a directory. Greater is closer.
type Fit int

// The fits.
const (
	Outside   Fit = iota // no workspace holds the directory
	Broad                // one does, but it is no project: the home directory, or /
	Enclosing            // one does, but the directory is in a repository of its own further down
	Own                  // the directory is in the session's project
)

// FitOf returns the best fit of dir in a session's workspaces. Home may be unknown.
func FitOf(dir string, workspaces []string, home string) Fit {
	best := Outside
	for _, workspace := range workspaces {
		best = max(best, fitIn(dir, workspace, cmp.Or(home, "/")))
	}
	return best
}

func fitIn(dir, workspace, home string) Fit {
	switch {
	case workspace == "" || !realpath.Within(dir, workspace):
		return Outside
	case dir == workspace:
		return Own
	case !mayBeProject(workspace, home):
		return Broad
	}
	nearest := Find(dir, home)
	if nearest.GitDir != "" && !realpath.Within(workspace, nearest.Root) {
		return Enclosing
	}
	return Own
}
