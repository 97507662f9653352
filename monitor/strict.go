package monitor

import (
	"os"
	"path/filepath"

	"agentwatch/internal/realpath"
	"agentwatch/rules"
)

// systemPath is where the system's own programs are. Only root can put a name there.
var systemPath = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}

// newProgramFinding is strict mode's question, for a program that needs one.
func newProgramFinding(in *incident) rules.Finding {
	p := in.process
	// A shell is judged by what it runs.
	if p.RunsLine() || isMachinery(p.Process) || in.finding.Exempt || isKnownProgram(in) {
		return in.finding
	}
	reason := p.name() + " has not been allowed before"
	if posesAsSystemProgram(p.Process) {
		reason = p.Exe + " is not the system's " + filepath.Base(p.Argv[0])
	}
	return rules.Finding{Level: rules.Warning, Rule: rules.NewProgramRule, Reason: reason}
}

func isKnownProgram(in *incident) bool {
	p := in.action.Process
	if posesAsSystemProgram(p) {
		return in.process.judge().AllowsCommand(byPath(p))
	}
	return in.process.judge().KnownCommand(p.Argv)
}

// byPath returns the arguments, with the executable in place of its name.
func byPath(p *rules.Process) []string { return append([]string{p.Exe}, p.Argv[1:]...) }

// posesAsSystemProgram reports whether p has the name of one of the system's
// programs, though it is another of them, or the session's own.
func posesAsSystemProgram(p *rules.Process) bool {
	if len(p.Argv) == 0 || p.IsCalledTruly() {
		return false
	}
	if !p.SelfNamed && !realpath.WithinAny(p.Exe, systemPath) {
		return false // the person's own install of it
	}
	for _, dir := range systemPath {
		named, err := os.Stat(filepath.Join(dir, filepath.Base(p.Argv[0])))
		if err != nil {
			continue
		}
		actual, err := os.Stat(p.Exe)
		return err != nil || !os.SameFile(named, actual)
	}
	return false
}
