package monitor

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/shell"
	"agentwatch/rules"
)

func (m *Monitor) onExec(e *bpf.Exec) {
	p := m.process(e.PID)
	m.resolver.Prefetch(&e.Cwd, e.PID)
	exe, cwd := m.resolver.Resolve(&e.Exe, e.PID, true), m.resolver.Resolve(&e.Cwd, e.PID, false)
	if e.Errno != 0 {
		m.onFailedExec(p, e, exe, cwd)
		return
	}
	// The log keeps both ends of a huge argv, but the rules must see all of it.
	argv := e.Argv
	if e.Omitted > 0 && e.Held {
		if whole := inspect(e.PID).Argv; len(whole) > 0 {
			argv = whole
		}
	}

	p.become(exe, argv)
	p.cwd = cwd
	m.identify(p)
	topLevel := m.place(p)
	if p.root {
		m.coverDaemon(p)
	}

	in := &incident{process: p, thread: e.TID, topLevel: topLevel, hold: unheld}
	if e.Held {
		in.hold = atExec
	}
	in.action = m.actionOf(p, rules.Exec, "")
	in.action.Pipeline, in.action.NetworkInput = m.pipes.add(p.Process, e.Input, e.Output), e.NetworkInput
	if e.Omitted > 0 {
		p.command = shell.Join(e.Argv)
	}
	in.record = m.record(p, &e.Header, audit.Command, audit.Exec, p.command)
	in.record.Argv, in.record.Omitted, in.record.Cwd = e.Argv, e.Omitted, cwd
	in.record.Housekeeping = rules.Housekeeping(p.Process) || p.isFileTool() || p.Agent && beneathAgent(p.Process)
	// Deeper down, a shell's line is a Makefile's or a script's, and not the model's.
	fromModel := (topLevel || p.Agent || isMachinery(p.Process)) && !in.record.Housekeeping
	if line, ok := p.ModelLine(); ok && fromModel && !p.action.lineShown {
		in.record.Line, p.action.lineShown = line, true
	}

	judge := p.judge()
	in.finding = judge.Judge(&in.action)
	if m.Mode == Strict && !in.finding.Flagged() && !p.Agent && !in.record.Housekeeping {
		in.finding = newProgramFinding(in)
	}
	p.announced = in.finding.Changes()
	if paths := in.finding.Touches(); len(paths) > 0 && !slices.Contains(m.programs, programKey(p.Process)) {
		in.gated = !slices.ContainsFunc(paths, func(path string) bool { return !judge.Protected(path) })
	}
	if !m.refuseRestart(in) {
		m.decide(in)
	}
}

// onFailedExec leaves out the misses of a search along PATH.
func (m *Monitor) onFailedExec(p *process, e *bpf.Exec, exe, cwd string) {
	if _, err := os.Stat(exe); err != nil && (e.Errno == unix.ENOENT || e.Errno == unix.ENOTDIR) {
		return
	}
	record := m.record(p, &e.Header, audit.Command, audit.Exec, shell.Join(e.Argv))
	record.Exe, record.Argv, record.Omitted, record.Cwd = exe, e.Argv, e.Omitted, cwd
	m.write(&record)
}

func (m *Monitor) onExit(e *bpf.Exit) {
	p := m.process(e.PID)
	m.forget(p)
	m.resolver.Exited(e.PID)

	record := m.record(p, &e.Header, audit.Command, audit.Exit, p.command)
	code := e.Status.ExitStatus()
	if e.Status.Signaled() {
		code, record.Signal = 128+int(e.Status.Signal()), unix.SignalName(e.Status.Signal())
	}
	record.Argv, record.ExitCode = p.Argv, &code
	m.write(&record)
}
