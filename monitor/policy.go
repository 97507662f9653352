package monitor

import (
	"fmt"
	"path/filepath"
	"slices"

	"agentwatch/bpf"
	"agentwatch/internal/gate"
	"agentwatch/internal/realpath"
	"agentwatch/internal/safefile"
	"agentwatch/rules"
)

// An alias is a protected path that is a symlink, as dotfiles often are. The
// kernel reports where it leads, and the rules know it by its name.
type alias struct{ name, actual string }

func (m *Monitor) compileRules() error {
	for _, p := range m.projects {
		places := m.places
		places.Workspaces, places.Neighbours, places.Evidence = p.dirs, m.neighbours(p), p.evidence
		judge, err := rules.New(places, m.policy.Policy())
		if err != nil {
			return err
		}
		p.judge = judge
		p.disposable = disposable{dirs: judge.Disposable(), except: append(places.Neighbours, places.Home)}
	}
	m.aliases = nil
	for _, root := range m.personalRoots() {
		// A link to /dev/null is how a history file is turned off.
		actual, err := filepath.EvalSymlinks(root)
		if err == nil && actual != root && !realpath.Within(actual, "/dev") && !realpath.Within(m.places.Home, actual) {
			m.aliases = append(m.aliases, alias{root, actual})
		}
	}
	return nil
}

func (m *Monitor) protectedRoots() (roots []string) {
	for _, p := range m.projects {
		roots = append(roots, p.judge.ProtectedRoots()...)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// personalRoots returns where protected files live in the home directory.
func (m *Monitor) personalRoots() []string {
	return slices.DeleteFunc(m.protectedRoots(), func(root string) bool {
		return !realpath.Within(root, m.places.Home)
	})
}

// knownAs returns the name by which the rules know a file.
func (m *Monitor) knownAs(path string) string {
	for _, a := range m.aliases {
		if realpath.Within(path, a.actual) {
			return realpath.Rebase(path, a.actual, a.name)
		}
	}
	return path
}

// arm tells the kernel and the gate what the rules need held.
func (m *Monitor) arm() error {
	if err := m.armKernel(); err != nil {
		return err
	}
	// The gate calls back on goroutines of its own, so it gets copies.
	var projects []*project
	for _, p := range m.projects {
		projects = append(projects, new(*p))
	}
	m.gate.Protect(gate.Protection{
		Home: m.places.Home, UID: m.user.UID, Workspaces: m.Workspaces, Roots: m.protectedRoots(),
		Skip: func(dir string) bool {
			return slices.ContainsFunc(projects, func(p *project) bool { return p.judge.IsOutput(dir) })
		},
		Protected: func(path string) bool {
			return slices.ContainsFunc(projects, func(p *project) bool { return p.judge.Protected(path) })
		},
		Symlink: func(path string) { m.excludeLink(path, projects) },
		Unheld:  func(err error) { m.post(func() { m.onUnheld(err) }) },
	})
	return nil
}

func (m *Monitor) armKernel() error {
	programs, all := m.projects[0].judge.Programs() // they do not depend on places
	m.programs = programs
	holding := bpf.Holding{
		Programs: slices.Concat(programs, gate.Observers), EveryProgram: all || m.Mode == Strict || m.unheldOpens,
		TopLevel: m.recorder != nil, Leash: 1, Home: m.places.Home,
	}
	for _, p := range m.projects {
		holding.Disposable = append(holding.Disposable, p.disposable.dirs)
		for _, dir := range m.neighbours(p) {
			if !p.disposable.contains(dir) && !realpath.Within(m.places.Home, dir) {
				m.probes.Disposable.Exclude(p.number, dir)
			}
		}
	}
	if err := m.probes.Arm(holding); err != nil {
		return fmt.Errorf("arming the gate: %w", err)
	}
	return nil
}

// onUnheld has viewers such as cat stopped at exec too, since their opens may not be.
func (m *Monitor) onUnheld(err error) {
	m.console.Warn(fmt.Errorf("%w; a command that names one is held, but other opens are judged late", err))
	if !m.unheldOpens && !m.ending {
		m.unheldOpens = true
		m.fail(m.armKernel())
	}
}

// excludeLink keeps a symlink from carrying deletions out of a disposable directory unstopped.
func (m *Monitor) excludeLink(path string, projects []*project) {
	actual := safefile.Resolve(path)
	for _, p := range projects {
		if !p.disposable.contains(actual) {
			m.probes.Disposable.Exclude(p.number, path)
		}
	}
}

func (m *Monitor) refreshPolicy() {
	changed, err := m.policy.Refresh()
	if err != nil {
		m.console.Warn(err)
	}
	if changed {
		m.console.Say("the policy has changed")
		m.applyPolicy()
	}
}

func (m *Monitor) applyPolicy() {
	err := m.compileRules()
	if err == nil && m.gate != nil && !m.ending {
		err = m.arm()
	}
	if err != nil {
		m.console.Trouble(err)
	}
}
