package policy

import (
	"path/filepath"
	"slices"

	"agentwatch/internal/safefile"
	"agentwatch/internal/workspace"
	"agentwatch/rules"
)

// A Project is the place in which a command that watches no process judges.
type Project struct {
	// Workspaces starts with the top of the project.
	Workspaces []string
	// Dir is where the agent was started.
	Dir string
	// Evidence is zero for a command that reads nothing but the policy.
	Evidence rules.Evidence
}

// ProjectAt returns the project that is dir and no more.
func ProjectAt(dir string) Project { return Project{Workspaces: []string{dir}, Dir: dir} }

// ProjectAround returns the project of an agent that was started in dir, as a
// watched session finds it. Where it can, it spells the top as dir does, since
// the paths that are judged will pass the same links.
func ProjectAround(dir, home string) Project {
	found := workspace.Find(safefile.Resolve(dir), safefile.Resolve(home))
	dirs := found.Dirs()
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if safefile.Resolve(above) == found.Root {
			return Project{Workspaces: slices.Concat([]string{above}, dirs[1:]), Dir: dir}
		}
	}
	return Project{Workspaces: append(dirs, dir), Dir: dir}
}

// Sources returns the project's policy files, after the main one in file.
func (p Project) Sources(file string, uid int) Sources {
	return Sources{File: file, Workspaces: p.Workspaces, StartDirs: []string{p.Dir}, UID: uid}
}
