package evidence

import (
	"fmt"
	"path"
	"slices"

	"agentwatch/internal/gitindex"
	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
)

// maxDirs keeps a forged index from filling the memory.
const maxDirs = 250_000

// placeholders are tracked only so that a directory of output exists.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

// A dirSet holds directories, relative to the top of a work tree.
type dirSet map[string]bool

// addUp adds dir and the directories above it.
func (s dirSet) addUp(dir string) {
	for ; dir != "." && !s[dir]; dir = path.Dir(dir) {
		s[dir] = true
	}
}

// tracked is what an index says about directories.
type tracked struct {
	withWork, withPlaceholders dirSet // at any depth
	submodules                 dirSet
	sparse                     dirSet // each stands for unknown directories beneath it
}

func readTracked(user userfs.User, tree workspace.Workspace) (*tracked, error) {
	t := &tracked{dirSet{}, dirSet{}, dirSet{}, dirSet{}}
	err := gitindex.ReadWorkspace(user, tree, func(entry gitindex.Entry) {
		if !t.full() {
			t.add(entry)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case t.full():
		return nil, fmt.Errorf("the git index in %s has too many directories", tree.GitDir)
	}
	return t, nil
}

func (t *tracked) full() bool { return len(t.withWork)+len(t.withPlaceholders) > maxDirs }

func (t *tracked) add(entry gitindex.Entry) {
	switch name := path.Clean(entry.Path); {
	case entry.IsSubmodule():
		t.submodules[name] = true
		t.withWork.addUp(name)
	case entry.IsSparse():
		t.sparse[name] = true
		t.withWork.addUp(name)
	case slices.Contains(placeholders, path.Base(name)):
		t.withPlaceholders.addUp(path.Dir(name))
	default:
		t.withWork.addUp(path.Dir(name))
	}
}

// mayHold reports whether git may track a file in dir.
func (t *tracked) mayHold(dir string) bool {
	for above := dir; above != "."; above = path.Dir(above) {
		if t.sparse[above] {
			return true
		}
	}
	return t.withWork[dir] || t.withPlaceholders[dir]
}
