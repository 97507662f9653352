package monitor

import (
	"fmt"
	"path/filepath"
	"slices"

	"agentwatch/bpf"
	"agentwatch/internal/gate"
	"agentwatch/internal/realpath"
	"agentwatch/rules"
)

// An alias is a protected path that is a symlink, as dotfiles often are. The
// kernel reports where it leads, and the rules know it by its name.
type alias struct{ name, actual string }

// disposable is where deleting files is ordinary.
type disposable struct {
	dirs []string
	home string
}

// contains does not count a home directory that lies inside one of the directories.
func (d disposable) contains(path string) bool {
	inHome := realpath.Within(path, d.home)
	return slices.ContainsFunc(d.dirs, func(dir string) bool {
		return realpath.Within(path, dir) && (!inHome || realpath.Within(dir, d.home))
	})
}

func (m *Monitor) compileRules() error {
	judge, err := rules.New(m.places, m.policy.Policy())
	if err != nil {
		return err
	}
	m.judge.Store(judge)
	m.disposable, m.aliases = disposable{judge.Disposable(), m.places.Home}, nil
	for _, root := range m.personalRoots() {
		// A link to /dev/null is how a history file is turned off.
		actual, err := filepath.EvalSymlinks(root)
		if err == nil && actual != root && !realpath.Within(actual, "/dev") && !realpath.Within(m.places.Home, actual) {
			m.aliases = append(m.aliases, alias{root, actual})
		}
	}
	return nil
}

// personalRoots returns where protected files live in the home directory.
func (m *Monitor) personalRoots() []string {
	return slices.DeleteFunc(slices.Clone(m.judge.Load().ProtectedRoots()), func(root string) bool {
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
	judge := m.judge.Load()
	programs, all := judge.Programs()
	m.programs = programs
	err := m.probes.Arm(bpf.Holding{
		Programs: slices.Concat(programs, gate.Observers), EveryProgram: all || m.Mode == Strict,
		TopLevel: m.recorder != nil, Leash: m.Mode.leash(), Disposable: [][]string{m.disposable.dirs}, Home: m.places.Home,
	})
	if err != nil {
		return fmt.Errorf("arming the gate: %w", err)
	}

	disposable := m.disposable
	m.gate.Protect(gate.Protection{
		Home: m.places.Home, UID: m.user.UID, Workspaces: m.Workspaces,
		Roots: judge.ProtectedRoots(), Protected: judge.Protected, Skip: rules.Regenerable,
		Symlink: func(path string) { m.noteLink(path, disposable) },
		Unheld:  func(err error) { m.console.Warn(fmt.Errorf("%w; their opens are judged late", err)) },
	})
	return nil
}

// noteLink keeps a symlink from carrying deletions out of a disposable
// directory unstopped. It is safe to call from any goroutine.
func (m *Monitor) noteLink(path string, disposable disposable) {
	if actual, err := filepath.EvalSymlinks(path); err == nil && !disposable.contains(actual) {
		m.probes.Disposable.Exclude(0, path)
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
