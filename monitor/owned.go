package monitor

import (
	"hash/maphash"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentwatch/bpf"
	"agentwatch/internal/snapshot"
)

// maxOwned bounds the memory. Past it, what the tree made earlier counts as
// having been there before, which only makes the rules stricter.
const maxOwned = 1 << 16

// noteChange keeps up what depends on the state of the filesystem.
func (m *Monitor) noteChange(p *process, e *bpf.File, change snapshot.Op, path, from string) {
	switch change {
	case snapshot.Delete:
		m.resolver.Removed(path)
		m.owned.remove(path)
		m.placed.remove(path)
		m.handMade.remove(path)
		if m.gate != nil {
			m.probes.Disposable.Removed(path)
		}
		return
	case snapshot.Chmod, snapshot.Chown:
		return
	case snapshot.Rename:
		m.resolver.Moved(from, path)
		m.noteRename(from, path, e.Flags)
	case snapshot.Symlink:
		m.resolver.Linked(path, from)
		m.own(e, path)
		if m.gate != nil {
			m.excludeLink(path, m.projects)
		}
	case snapshot.Create, snapshot.Mkdir:
		m.resolver.Removed(path)
		if in := p.owner.project; m.own(e, path) && m.gate != nil && !in.disposable.contains(path) {
			m.probes.Disposable.Include(in.number, path)
		}
	default:
	}
	// An empty directory names no program, and an installer may go on to fill it.
	if !p.installing && change != snapshot.Mkdir {
		m.handMade.add(path)
	}
}

// own notes that the tree made path, and reports whether that is news. A
// sandbox also makes a /tmp or an /etc of its own, and ours are not those.
func (m *Monitor) own(e *bpf.File, path string) bool {
	if e.Target.MountNamespace != 0 {
		var stat unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
		if err != nil || e.Time.Sub(time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))) > time.Second {
			return false
		}
	}
	return m.owned.add(path)
}

// noteRename keeps track of whose files are where. The kernel does not say
// whether a rename replaced a file, but whoever edits one has opened it first.
func (m *Monitor) noteRename(from, to string, flags uint64) {
	replaces := flags&unix.RENAME_NOREPLACE == 0 && m.found.mayContain(to)
	exchanged := flags&unix.RENAME_EXCHANGE != 0
	if exchanged {
		replaces = true
		m.owned.move(to, from, replaces)
	}
	m.placed.move(from, to, false)
	if m.owned.move(from, to, replaces) && replaces {
		m.placed.add(to)
	}
	if m.gate == nil {
		return
	}
	m.probes.Disposable.Renamed(from, to, exchanged)
	if !m.owned.contains(to) {
		m.probes.Disposable.Disown(to)
	}
}

// foundPaths is what the tree has found to be there already. It is a Bloom
// filter, whose mistakes only make the rules stricter.
type foundPaths [1 << 15]uint64

func (f *foundPaths) slot(path string) (word *uint64, bits uint64) {
	hash := maphash.String(ownedSeed, path)
	return &f[hash%uint64(len(f))], 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63)
}

func (f *foundPaths) add(path string) {
	word, bits := f.slot(path)
	*word |= bits
}

func (f *foundPaths) mayContain(path string) bool {
	word, bits := f.slot(path)
	return *word&bits == bits
}

// ownedPaths is what the tree itself created. A directory stands for all in it.
type ownedPaths struct {
	hashes map[uint64]struct{}
}

var ownedSeed = maphash.MakeSeed()

func (o *ownedPaths) contains(path string) bool { return o.owner(path) != "" }

// owner returns path, or the directory above it that the tree created, or "".
func (o *ownedPaths) owner(path string) string {
	for ; len(o.hashes) > 0 && path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if _, ok := o.hashes[maphash.String(ownedSeed, path)]; ok {
			return path
		}
	}
	return ""
}

// add reports whether path was not covered yet.
func (o *ownedPaths) add(path string) bool {
	if o.contains(path) {
		return false
	}
	if o.hashes == nil || len(o.hashes) >= maxOwned {
		o.hashes = map[uint64]struct{}{}
	}
	o.hashes[maphash.String(ownedSeed, path)] = struct{}{}
	return true
}

func (o *ownedPaths) remove(path string) {
	delete(o.hashes, maphash.String(ownedSeed, path))
}

// move keeps older files from becoming the tree's own, by being moved into its
// directory or replaced by its file. It reports whether what moved was the tree's.
func (o *ownedPaths) move(from, to string, replaces bool) (own bool) {
	if o.contains(from) {
		if o.remove(from); !replaces {
			o.add(to)
		}
		return true
	}
	for owner := o.owner(to); owner != ""; owner = o.owner(to) {
		o.remove(owner)
	}
	return false
}
