package monitor

import (
	"fmt"
	"slices"

	"agentwatch/bpf"
	"agentwatch/internal/gate"
	"agentwatch/internal/realpath"
)

// arm has the kernel hold whatever any session needs held. A session lets go at once of what it does not.
func (h *Host) arm() error {
	if !h.config.Enforce {
		return nil
	}
	if len(h.sessions) == 0 {
		return h.probes.Disarm()
	}
	holding := bpf.Holding{Programs: slices.Clone(gate.Observers), Workspaces: make([]bpf.Workspace, len(h.projects))}
	for _, s := range h.sessions {
		holding.Programs = append(holding.Programs, s.rules.programs...)
		holding.EveryProgram = holding.EveryProgram || s.holdsEveryProgram()
		holding.TopLevel = holding.TopLevel || s.saver != nil
		for _, p := range s.projects {
			holding.Workspaces[p.number] = bpf.Workspace{Disposable: p.disposable.dirs, Home: s.home}
			h.excludeNeighbours(p)
		}
	}
	if err := h.probes.Arm(holding); err != nil {
		return fmt.Errorf("arming the gate: %w", err)
	}
	return nil
}

func (s *Session) holdsEveryProgram() bool {
	return s.rules.flagsAnyProgram || s.config.Mode == Strict || s.unheldOpens
}

// excludeNeighbours stops deletions in other agents' workspaces, which may lie in scratch or in this one.
func (h *Host) excludeNeighbours(p *project) {
	for _, dir := range p.neighbours {
		if !p.disposable.contains(dir) && !realpath.Within(p.session.home, dir) {
			h.disposable.Exclude(p.number, dir)
		}
	}
}

// excludeLink keeps a symlink from carrying deletions out of a disposable directory unstopped.
func (s *Session) excludeLink(path, target string) {
	for _, p := range s.projects {
		if !p.disposable.contains(target) {
			s.host.disposable.Exclude(p.number, path)
		}
	}
}

// onUnheld has viewers such as cat stopped at exec too, since their opens may not be.
func (s *Session) onUnheld(err error) {
	s.out.console.Warn(fmt.Errorf("%w; a command that names one is held, but other opens are judged late", err))
	if !s.unheldOpens {
		s.unheldOpens = true
		s.fail(s.host.arm())
	}
}
