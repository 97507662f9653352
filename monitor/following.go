package monitor

import (
	"slices"

	"agentwatch/internal/gate"
	"agentwatch/internal/launch"
	"agentwatch/internal/realpath"
)

// following says how the gate must follow a process to hold what it runs, unseen.
// What may be the user's own build is left alone, since a sanitizer needs to trace itself.
func (m *Monitor) following(p *process) gate.Following {
	known := slices.Contains(m.programs, programKey(p.Process))
	switch {
	case observesStops(p.Process):
		return gate.Children
	case p.spared && (known || launch.Is(p.Argv)):
		return gate.Execs
	case m.parentSeesStops(p) && (known || !realpath.Within(p.Exe, m.places.Home) && !m.disposable.contains(p.Exe)):
		return gate.StartUp
	default:
		return gate.Nothing
	}
}

func (m *Monitor) parentSeesStops(p *process) bool {
	parent := m.processes[p.ppid]
	if parent == nil || !observesStops(parent.Process) {
		return false
	}
	// The two shells that run most scripts look only with job control on.
	name := programKey(parent.Process)
	return p.job || name != "bash" && name != "dash"
}
