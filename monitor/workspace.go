package monitor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentwatch/internal/realpath"
	"agentwatch/internal/workspace"
	"agentwatch/rules"
)

// A project is where some of the roots work, with the rules as they apply there.
type project struct {
	number     int // its index, by which the kernel knows it
	dirs       []string
	evidence   rules.Evidence
	judge      *rules.Judge
	disposable disposable
}

// An owner is the root that a process works for.
type owner struct {
	pid     int // zero when the whole machine is watched
	project *project
	streak  streak
}

// disposable is where deleting files is ordinary.
type disposable struct {
	dirs []string
	// except lists what does not count merely for lying inside one of dirs.
	except []string
}

func (d disposable) contains(path string) bool {
	return slices.ContainsFunc(d.dirs, func(dir string) bool {
		excepted := func(inner string) bool { return realpath.Within(path, inner) && !realpath.Within(dir, inner) }
		return realpath.Within(path, dir) && !slices.ContainsFunc(d.except, excepted)
	})
}

// findProjects gives each root its project, and leaves all their directories in Workspaces.
func (m *Monitor) findProjects() error {
	given, err := resolveWorkspaces(m.Workspaces)
	if err != nil {
		return err
	}
	roots := m.Roots
	if m.All {
		roots = []int{0}
	}
	m.Workspaces = nil
	for _, pid := range roots {
		dirs := given
		if len(dirs) == 0 {
			dirs = m.workspaceOf(pid)
		}
		m.owners = append(m.owners, &owner{pid: pid, project: m.projectAt(dirs)})
		m.Workspaces = appendMissing(m.Workspaces, dirs...)
	}
	return nil
}

func resolveWorkspaces(named []string) (dirs []string, err error) {
	for _, dir := range named {
		absolute, _ := filepath.Abs(dir)
		resolved, err := filepath.EvalSymlinks(absolute + "/")
		if err != nil {
			return nil, fmt.Errorf("--workspace: %w", err)
		}
		dirs = appendMissing(dirs, resolved)
	}
	return dirs, nil
}

// workspaceOf returns a root's workspace, or for zero the one around this process.
func (m *Monitor) workspaceOf(pid int) (dirs []string) {
	for _, cwd := range m.workingDirs(pid) {
		if cwd != "" {
			m.startDirs = appendMissing(m.startDirs, cwd)
			dirs = appendMissing(dirs, workspace.Find(cwd, m.places.Home).Dirs()...)
		}
	}
	return dirs
}

// workingDirs is the same for all of Codex's terminals, since one daemon runs their commands.
func (m *Monitor) workingDirs(pid int) (dirs []string) {
	if pid == 0 {
		here, _ := resolveWorkspaces([]string{"."}) // it may have been deleted
		return here
	}
	root := inspect(pid)
	if root.isSharedDaemon() || root.usesSharedDaemon() {
		for _, pid := range m.Roots {
			if other := inspect(pid); other.usesSharedDaemon() {
				dirs = append(dirs, other.cwd)
			}
		}
	}
	if len(dirs) == 0 {
		return []string{root.cwd}
	}
	return dirs
}

func (m *Monitor) projectAt(dirs []string) *project {
	for _, known := range m.projects {
		if slices.Equal(known.dirs, dirs) {
			return known
		}
	}
	added := &project{number: len(m.projects), dirs: dirs}
	m.projects = append(m.projects, added)
	return added
}

// neighbours returns the other projects' directories, but for a git directory that is p's too.
func (m *Monitor) neighbours(p *project) (dirs []string) {
	for _, other := range m.projects {
		for i, dir := range other.dirs {
			isShared := slices.Contains(p.dirs, dir) || (i > 0 && realpath.WithinAny(dir, p.dirs))
			if !isShared {
				dirs = appendMissing(dirs, dir)
			}
		}
	}
	return dirs
}

// describeProjects returns a line for each, since it may be wider than where its agent started.
func (m *Monitor) describeProjects() (lines []string) {
	for _, p := range m.projects {
		subject := "the workspace"
		if len(m.projects) > 1 {
			subject += " of " + m.describeRoots(slices.DeleteFunc(slices.Clone(m.owners), func(o *owner) bool { return o.project != p }))
		}
		if len(p.dirs) > 0 {
			lines = append(lines, subject+" is "+strings.Join(p.dirs, " and "))
		}
	}
	return lines
}

func appendMissing(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
