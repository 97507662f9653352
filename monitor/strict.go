package monitor

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"agentwatch/bpf"
	"agentwatch/internal/realpath"
	"agentwatch/internal/shell"
	"agentwatch/rules"
)

// judgeNewProgram returns strict mode's question for a program that needs one, and else the rules' own finding.
func (s *Session) judgeNewProgram(r *request, finding rules.Finding) rules.Finding {
	p := r.process
	// A shell is judged by what it runs.
	if p.RunsLine() || isMachinery(p.Process) || finding.Exempt || s.isKnownProgram(r) {
		return finding
	}
	reason := p.name() + " has not been allowed before"
	if s.posesAsSystemProgram(p.Process) {
		reason = p.Exe + " is not the system's " + filepath.Base(p.Argv[0])
	}
	return rules.Finding{Level: rules.Warning, Rule: rules.NewProgramRule, Reason: reason}
}

func (s *Session) isKnownProgram(r *request) bool {
	p, judge := r.action.Process, r.process.judge()
	if s.posesAsSystemProgram(p) {
		return judge.AllowsCommand(byPath(p))
	}
	return judge.KnownCommand(p.Argv)
}

// newProgramEntry allows a program by its name, unless that is another's.
func (s *Session) newProgramEntry(r *request) rules.Entry {
	if p := r.action.Process; s.posesAsSystemProgram(p) {
		return rules.Entry{Effect: rules.AllowCommand, Text: shell.Join(byPath(p)), Exact: true}
	}
	return rules.Narrowest(&r.action, r.finding)
}

// byPath returns the arguments, with the executable in place of its name.
func byPath(p *rules.Process) []string { return append([]string{p.Exe}, p.Argv[1:]...) }

// posesAsSystemProgram reports whether p has the name of one of the system's
// programs, though it is another of them, or the session's own.
func (s *Session) posesAsSystemProgram(p *rules.Process) bool {
	systemPath := []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"} // where only root can put a name
	isOwnInstall := !p.SelfNamed && !realpath.WithinAny(p.Exe, systemPath)
	if len(p.Argv) == 0 || p.IsCalledTruly() || isOwnInstall {
		return false
	}
	resolver := s.host.resolver
	for _, dir := range systemPath {
		name := filepath.Join(dir, filepath.Base(p.Argv[0]))
		system := resolver.Resolve(&bpf.PathRef{Name: name}, 0, realpath.FollowLink)
		if named, err := resolver.Stat(system); err == nil {
			running, err := resolver.Stat(p.Exe)
			return err != nil || !isSameFile(&running, &named)
		}
	}
	return false
}

func isSameFile(a, b *unix.Statx_t) bool {
	return a.Ino == b.Ino && a.Dev_major == b.Dev_major && a.Dev_minor == b.Dev_minor
}
