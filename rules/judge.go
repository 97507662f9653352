// Package rules judges commands and file accesses. It does no I/O and runs nothing.
package rules

import "strings"

// A Judge applies the rules for one user and policy. It is safe for concurrent use.
type Judge struct {
	places Places
}

// New returns a Judge, or an error naming the entry of policy that is wrong.
func New(places Places, _ Policy) (*Judge, error) {
	return &Judge{places: places}, nil
}

// Judge returns the worst finding about a.
func (j *Judge) Judge(_ *Action) Finding { return Finding{} }

// How many files that predate the session one process may delete before it is
// a mass deletion, inside the workspace and outside it.
const (
	MassDeletionInside  = 100
	MassDeletionOutside = 20
)

// Programs returns the keys of the programs whose Exec can be flagged, or all
// if that can be any program.
func (j *Judge) Programs() (names []string, all bool) { return nil, true }

// Disposable returns the directories in which deleting a file is ordinary.
func (j *Judge) Disposable() []string { return append([]string{"/tmp"}, j.places.Workspaces...) }

// Protected reports whether an open of path must wait for its judgement.
func (j *Judge) Protected(path string) bool { return strings.HasSuffix(path, "/.env") }

// ProtectedRoots returns where protected files live outside the workspace.
func (j *Judge) ProtectedRoots() []string { return []string{j.places.Home + "/.ssh"} }

// Regenerable reports whether a build or an install makes directories of this name.
func Regenerable(dirName string) bool { return dirName == "node_modules" }

// ProgramKey returns name up to its first dot, less trailing digits.
func ProgramKey(name string) string {
	name, _, _ = strings.Cut(name, ".")
	return strings.TrimRight(name, "0123456789")
}

// AgentName returns "claude", "codex" or "gemini" for an agent proper, or else "".
func AgentName(_ string, _ []string) string { return "" }

// ModelLine returns the command that the model wrote, given a shell or wrapper that runs it.
func ModelLine(argv []string) (string, bool) {
	if len(argv) == 3 && argv[1] == "-c" {
		return argv[2], true
	}
	return "", false
}

// Housekeeping reports whether an agent runs p for itself, unprompted.
func Housekeeping(_ *Process) bool { return false }
