package monitor

import (
	"slices"

	"agentwatch/audit"
	"agentwatch/internal/gate"
	"agentwatch/internal/realpath"
	"agentwatch/internal/redact"
	"agentwatch/rules"
)

// release lets an incident's process go ahead.
func (m *Monitor) release(in *incident) {
	switch {
	case in.opening != nil:
		in.opening.Answer(true)
		m.resume(in.process)
	case in.action.Kind == rules.Exec:
		m.startProgram(in)
	default:
		m.resume(in.process)
	}
}

// awaitsAnswer reports whether a question is open about the process, or about its command.
func (p *process) awaitsAnswer() bool { return p.waiting > 0 || len(p.pausedFor) > 0 }

// resume lets a process go on after it acted, unless it has more to answer for.
func (m *Monitor) resume(p *process) {
	if p.awaitsAnswer() || p.refused || m.gone(p) {
		return
	}
	if exec := p.postponed; exec != nil {
		p.postponed = nil
		m.startProgram(exec)
	} else if p.restrained {
		p.restrained = false
		m.gate.Thaw(p.pid)
	}
}

// startProgram lets an exec go ahead.
func (m *Monitor) startProgram(in *incident) {
	p := in.process
	if m.gate == nil {
		return
	}
	if in.hold == atExec && p.awaitsAnswer() {
		p.postponed = in // it has yet to answer for what it did before
		return
	}
	following := m.following(p)
	if following != gate.Children && worksElsewhere(in) {
		m.probes.Tree.Unleash(p.pid)
	}
	if in.hold == atExec {
		p.restrained = false
		m.saveFirst(in, func() { m.gate.Release(p.pid, following) })
		return
	}
	m.gate.Follow(p.pid, following)
	m.resume(p)
	m.saveFirst(in, func() {})
}

// worksElsewhere reports whether a program has been let through for what it
// does outside the disposable directories, and so must not be stopped there.
func worksElsewhere(in *incident) bool {
	f := in.finding
	if f.Level == rules.Safe || f.Rule == rules.NewProgramRule {
		return false
	}
	if len(f.Touches()) == 0 { // as for a package manager
		return in.record.Status == audit.Confirmed || (f.Exempt && f.Pattern != "" && !in.process.SelfNamed)
	}
	return slices.ContainsFunc(f.Changes(), func(path string) bool { return !in.process.owner.project.disposable.contains(path) })
}

// saveFirst calls start, on any goroutine, once undo has what a command may destroy.
func (m *Monitor) saveFirst(in *incident, start func()) {
	if m.recorder == nil || m.ending {
		start()
		return
	}
	checkpoint := start
	if in.topLevel {
		number, text := uint64(in.process.action.number), redact.Text(in.subject())
		if in.process.isFileTool() {
			text = ""
		}
		checkpoint = func() { m.recorder.Starting(number, text, start) }
	}
	// A workspace that holds the home directory is too broad to have been saved.
	saved := slices.DeleteFunc(slices.Clone(m.Workspaces), func(dir string) bool { return realpath.Within(m.places.Home, dir) })
	outside := slices.DeleteFunc(in.finding.Changes(), func(path string) bool {
		return realpath.WithinAny(path, saved) || m.owns(path)
	})
	if len(outside) > 0 && (in.finding.Flagged() || in.finding.Pattern != "") {
		m.recorder.Keep(outside, checkpoint)
	} else {
		checkpoint()
	}
}
