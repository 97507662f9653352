package rules

import (
	"path"
	"slices"
	"strings"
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
	agentState // an agent's transcripts, locks and the like
	device
	kernel // /proc
)

func (z zone) disposable() bool {
	return z == workspace || z == scratch || z == cache || z == agentState
}

// Where the zones are. The deepest entry above a path wins.
const (
	systemDirs  = "/bin /boot /etc /lib /lib32 /lib64 /libx32 /nix /opt /run /sbin /snap /sys /usr /var"
	scratchDirs = "/tmp /var/tmp /dev/shm /dev/mqueue /run/user /run/lock /var/cache/fontconfig"
	cacheDirs   = `.cache .npm .pnpm-store .yarn/berry .yarn/cache .bun/install/cache .node-gyp .electron-gyp .deno/gen
		.nvm/.cache .config/configstore .local/share/pnpm/store .local/share/pnpm/.tools .expo .nx .turbo .config/nextjs-nodejs
		.cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate .cargo/.global-cache
		.cargo/.global-cache-journal .rustup/settings.toml .rustup/tmp .rustup/downloads go/pkg .config/go/telemetry
		.m2/repository .m2/wrapper .gradle .ivy2 .sbt/boot .konan .kotlin .android/cache .java .nuget/packages
		.local/share/NuGet .templateengine .dotnet .local/share/uv/python .local/share/virtualenv
		.local/share/virtualenvs .conda/pkgs .ipython .matplotlib .config/matplotlib .local/share/jupyter/runtime
		.bundle/cache .gem/specs .composer/cache .pub-cache .dart-tool .hex/packages .cabal/packages .stack .ccache .conan2/p
		.docker/buildx .kube/cache .kube/http-cache .terraform.d/plugin-cache .terraform.d/checkpoint_cache
		.terraform.d/checkpoint_signature .pki .nv .local/state .lesshst .viminfo .wget-hsts`
	agentDirs = ".claude .claude.json.lock .codex .gemini .local/share/claude"
	// keptDirs are the person's own, even if the home directory is the workspace.
	keptDirs = `.config .local bin .claude/CLAUDE.md .claude/agents .claude/commands .claude/skills
		.codex/AGENTS.md .gemini/GEMINI.md .dotnet/tools`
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
}

type node struct {
	children map[string]*node
	others   *node // stands for any child not in children
	zone     zone
	zoned    bool
	guard    *guard
	onTheWay bool // above a cache, so tools create it
}

// A place is what an atlas says about one path.
type place struct {
	zone     zone
	rel      string // the path below the zone's root, starting with a slash unless empty
	guard    *guard
	onTheWay bool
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
	for _, file := range places.Monitor {
		a.setGuard(monitorLogs, file)
	}

	if path.IsAbs(a.home) && a.home != "/" {
		a.setZone(home, a.home, []string{"."})
		a.setZone(home, a.home, strings.Fields(keptDirs))
		a.setZone(cache, a.home, strings.Fields(cacheDirs))
		a.setZone(agentState, a.home, strings.Fields(agentDirs))
		for dir := a.home; dir != "/"; dir = path.Dir(dir) {
			a.vital = append(a.vital, dir)
		}
	}
	for _, dir := range places.Workspaces {
		if dir == "/" || dir == a.home || !a.isVital(dir) {
			a.setZone(workspace, dir, []string{"."})
		}
	}
	slices.Sort(a.disposable)
	a.disposable = slices.Compact(a.disposable)
	return a
}

func (a *atlas) setZone(z zone, base string, dirs []string) {
	for _, dir := range dirs {
		dir = path.Join(base, dir)
		n := a.root.at(dir)
		n.zone, n.zoned = z, true
		if z.disposable() && !a.isVital(dir) && (z == scratch && listed(scratchDirs, dir) || !within(a.home, dir)) {
			a.disposable = append(a.disposable, dir)
		}
		for dir = path.Dir(dir); (z == cache || z == agentState) && dir != base; dir = path.Dir(dir) {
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
			p.zone, p.rel = n.zone, rest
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
