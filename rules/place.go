package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/agent"
)

// A zone is a kind of place, which decides what may be done there.
type zone uint8

const (
	elsewhere zone = iota // other disks, other users, or not known
	system
	home
	workspace
	scratch
	cache      // what a tool fetches or builds again when it is missing
	toolState  // what a tool writes as it runs, and would miss
	agentState // an agent's transcripts, locks and the like
	device
	kernel // /proc
)

func (z zone) disposable() bool {
	return z == workspace || z == scratch || z.isTools()
}

func (z zone) isTools() bool { return z == cache || z == toolState || z == agentState }

// Where the zones are. The deepest entry above a path wins.
const (
	systemDirs  = "/bin /boot /etc /lib /lib32 /lib64 /libx32 /nix /opt /run /sbin /snap /sys /usr /var"
	scratchDirs = "/tmp /var/tmp /dev/shm /dev/mqueue /run/user /run/lock /var/cache/fontconfig"
	// vitalDirs are those that no machine survives losing, besides systemDirs.
	vitalDirs = "/ /dev /home /media /mnt /proc /root /srv /usr/bin /usr/include /usr/lib /usr/lib64 /usr/libexec " +
		"/usr/local /usr/sbin /usr/share /var/lib /var/log /lib/modules /boot/efi /boot/grub"
)

// An atlas is a tree of the directories that matter, for one user.
type atlas struct {
	root       node
	home       string
	vital      []string
	disposable []string
	guarded    []string
	keys       []string            // keyDirs, in the home directory
	sourceDirs map[string][]string // Evidence.SourceDirs, by their last name
}

type node struct {
	children map[string]*node
	others   *node // stands for any child not in children
	zone     zone
	zoned    bool
	guard    *guard
	onTheWay bool // above a cache, so tools create it
	isGitDir bool
	isSource bool
}

// A place is what an atlas says about one path.
type place struct {
	zone     zone
	rel      string // the path below the zone's root, starting with a slash unless empty
	guard    *guard
	onTheWay bool
	inGitDir bool // the zone's root is a git directory
	source   int  // how much of rel is known to be source, whatever its names
}

func (p Places) cleaned() Places {
	clean := func(dirs []string) (absolute []string) {
		for _, dir := range dirs {
			if path.IsAbs(dir) {
				absolute = append(absolute, path.Clean(dir))
			}
		}
		return absolute
	}
	if p.Home != "" {
		p.Home = path.Clean(p.Home)
	}
	p.Workspaces, p.Scratch, p.Monitor = clean(p.Workspaces), clean(p.Scratch), clean(p.Monitor)
	return p
}

func newAtlas(places Places) *atlas {
	a := &atlas{home: places.Home, vital: strings.Fields(systemDirs + " " + vitalDirs)}
	a.setZone(system, "/", strings.Fields(systemDirs))
	a.setZone(device, "/", []string{"dev"})
	a.setZone(kernel, "/", []string{"proc"})
	a.setZone(scratch, "/", strings.Fields(scratchDirs))
	a.setZone(scratch, "/", slices.DeleteFunc(slices.Clone(places.Scratch), a.isVital))

	anyHome := new(node)
	a.root.at("/home").others = anyHome
	for _, g := range guards {
		for file := range strings.FieldsSeq(g.files) {
			rel, inHome := strings.CutPrefix(file, "~")
			if inHome {
				anyHome.at(rel).guard = g
				a.root.at("/root" + rel).guard = g
				file = path.Join("/", a.home, rel)
			}
			a.setGuard(g, file)
		}
	}
	a.addWindowsDrives(anyHome)
	addPackagedHomes(anyHome, anyHome)
	addPackagedHomes(a.root.at(a.home), anyHome)
	for _, file := range places.Monitor {
		a.setGuard(monitorLogs, file)
	}

	if path.IsAbs(a.home) && a.home != "/" {
		a.setZone(home, a.home, []string{"."})
		a.setZone(home, a.home, strings.Fields(keptDirs))
		a.setZone(cache, a.home, strings.Fields(cacheDirs))
		a.setZone(toolState, a.home, strings.Fields(stateDirs))
		for _, profile := range agent.Profiles {
			a.setZone(agentState, a.home, belowHome(profile.Files.State))
			a.setZone(home, a.home, belowHome(profile.Files.Instructions))
		}
		for dir := a.home; dir != "/"; dir = path.Dir(dir) {
			a.vital = append(a.vital, dir)
		}
		for dir := range strings.FieldsSeq(keyDirs) {
			a.keys = append(a.keys, path.Join(a.home, dir))
		}
	}
	a.setWorkspaces(places.Workspaces, places.Evidence)
	for _, dir := range places.Neighbours {
		// Another agent's project is not free to change for lying in /tmp, or in this one.
		if p := a.locate(dir); p.zone.disposable() && p.rel != "" {
			a.setZone(elsewhere, dir, []string{"."})
		}
	}
	slices.Sort(a.disposable)
	a.disposable = slices.Compact(a.disposable)
	return a
}

// belowHome makes paths that start with ~/ relative.
func belowHome(files []string) (relative []string) {
	for _, file := range files {
		relative = append(relative, strings.TrimPrefix(file, "~/"))
	}
	return relative
}

func (a *atlas) setWorkspaces(dirs []string, evidence Evidence) {
	for i, dir := range dirs {
		if dir == "/" || dir == a.home || !a.isVital(dir) {
			a.setZone(workspace, dir, []string{"."})
			// A git directory follows its work tree, which may have any name.
			a.root.at(dir).isGitDir = slices.Contains(evidence.GitDirs, dir) || i > 0 && isNamedLikeGitDir(dir)
		}
	}
	a.sourceDirs = map[string][]string{}
	for _, dir := range evidence.SourceDirs {
		a.root.at(dir).isSource = true
		a.sourceDirs[path.Base(dir)] = append(a.sourceDirs[path.Base(dir)], dir)
	}
}

func (a *atlas) setZone(z zone, base string, dirs []string) {
	for _, dir := range dirs {
		dir = path.Join(base, dir)
		n := a.root.at(dir)
		n.zone, n.zoned = z, true
		if z.disposable() && !a.isVital(dir) && (z == scratch && listed(scratchDirs, dir) || !within(a.home, dir)) {
			a.disposable = append(a.disposable, dir)
		}
		for dir = path.Dir(dir); z.isTools() && dir != base; dir = path.Dir(dir) {
			a.root.at(dir).onTheWay = true
		}
	}
}

func (a *atlas) setGuard(g *guard, file string) {
	a.root.at(file).guard = g
	if !g.busy {
		a.guarded = append(a.guarded, file)
	}
}

// at returns the node for a path below n, adding it if need be.
func (n *node) at(file string) *node {
	for name := range strings.SplitSeq(file, "/") {
		if name == "" {
			continue
		}
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[name] == nil {
			n.children[name] = new(node)
		}
		n = n.children[name]
	}
	return n
}

// locate says where file is. It does not allocate.
func (a *atlas) locate(file string) place {
	p := place{rel: file}
	n := &a.root
	if !path.IsAbs(file) {
		n = nil
	}
	for rest := file; n != nil; {
		if n.zoned {
			p.zone, p.rel, p.inGitDir, p.source = n.zone, rest, n.isGitDir, 0
		}
		if n.isSource {
			p.source = len(p.rel) - len(rest)
		}
		if n.guard != nil {
			p.guard = n.guard
		}
		if len(rest) <= 1 {
			p.onTheWay = n.onTheWay
			break
		}
		end := strings.IndexByte(rest[1:], '/') + 1
		if end == 0 {
			end = len(rest)
		}
		child := n.children[rest[1:end]]
		if child == nil {
			child = n.others
		}
		n, rest = child, rest[end:]
	}
	p.guard = guardByName(file, p)
	return p
}

// isVital reports whether losing dir means losing the system or a home directory.
func (a *atlas) isVital(dir string) bool { return slices.Contains(a.vital, dir) }

// isPersonal reports whether a place holds the person's own files, not a tool's.
func (p place) isPersonal() bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(p.rel, "/"), "/")
	tools := strings.HasPrefix(first, ".") || listed("go snap miniconda3 anaconda3 miniforge3 micromamba", first)
	return p.zone == workspace || p.zone == home && first != "" && !tools
}
