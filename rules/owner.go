package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// The owners of guarded files that cannot be listed by name.

// An audience is a kind of program.
type audience uint8

const (
	installedTools audience = iota + 1
	packagedApps
)

// isOwner reports whether the acting process is such an owner of the files under g, which may be nil.
func (j *Judge) isOwner(a *Action, g *guard) bool {
	switch {
	case g == nil:
		return false
	case g.openTo == installedTools:
		return j.isInstalledTool(a)
	case g.openTo == packagedApps:
		return isPackagedOwner(a)
	default:
		return g.installs != "" && j.isInstallOf(a, g)
	}
}

// codeOf returns the file that the acting process runs: its script, or else its executable.
func (j *Judge) codeOf(a *Action, id identity) string {
	if id.script != "" {
		return shell.Resolve(j.dirOr(a.Cwd), id.script)
	}
	return a.Process.Exe
}

// isInstallOf reports whether the acting process runs g's owner, as installed before the session.
func (j *Judge) isInstallOf(a *Action, g *guard) bool {
	id := identify(a.Process)
	code := j.codeOf(a, id)
	isOwners := listed(g.owners, path.Base(code)) || mentions(code, g.installs)
	return isOwners && !id.inline && !a.wrote(code)
}

// isInstalledTool reports whether the acting process is a finished program going
// about its own business: not one that opens whatever it is given, nor an agent
// that has heard from its model, nor code from the project or the session.
func (j *Judge) isInstalledTool(a *Action) bool {
	id := identify(a.Process)
	code := j.codeOf(a, id)
	switch zone := j.atlas.locate(code).zone; {
	case a.Process.Agent:
		return a.Process.Starting
	case isAdHoc(a.Process) || listed(fileTools, id.name):
		return false
	case inDependency(code):
		return true
	case zone == cache && id.script == "" && listed(browsers, id.name):
		return true // a test runner has just downloaded it
	default:
		return zone != workspace && zone != scratch && !a.wrote(code)
	}
}

// fileTools work on whatever file they are given, besides those that the catalogue says disclose it.
const fileTools = "rm unlink mv ln find truncate shred tee sqlite3 pk12util git"

// isPackagedOwner reports whether the acting process is part of the snap or flatpak
// that the file belongs to, whose launcher prepares its home with ordinary tools.
func isPackagedOwner(a *Action) bool {
	for p := a.Process; p != nil && !p.Agent; p = p.Parent {
		if listed("/usr/bin/snap /usr/bin/flatpak", p.Exe) {
			app := launchedApp(p.Argv)
			return app != "" && (strings.Contains(a.Path+"/", "/snap/"+app+"/") || strings.Contains(a.Path+"/", "/.var/app/"+app+"/"))
		}
	}
	return false
}

// launchedApp returns what snap or flatpak starts, or "" if that is a command of the caller's choice.
func launchedApp(argv []string) string {
	if slices.ContainsFunc(argv, func(arg string) bool { return startsWithAny(arg, "--shell --command") }) {
		return ""
	}
	for _, arg := range argv {
		name := path.Base(arg) // /snap/bin/NAME is a link to snap
		if !strings.HasPrefix(arg, "-") && !listed("snap flatpak run", name) {
			return name
		}
	}
	return ""
}
