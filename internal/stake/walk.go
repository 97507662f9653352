package stake

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
)

// A status is what git knows of a file.
type status uint8

const (
	unknown   status = iota // outside a work tree, or its index cannot be read
	staged                  // as the index has it, which may or may not be committed
	changed                 // since it was staged
	untracked               // or ignored
)

// A version is one state of one file.
type version struct {
	path    string
	inode   uint64
	size    int64
	changed unix.Timespec
}

type file struct {
	version
	status status
}

// walkPatterns is walk for paths that may also be patterns with *, such as find stands for.
func walkPatterns(ctx context.Context, paths []string, scope Scope, visit func(file)) error {
	err := walk(ctx, paths, scope, visit)
	for _, pattern := range paths {
		before, _, isPattern := strings.Cut(pattern, "*")
		if !isPattern || err != nil {
			continue
		}
		err = walk(ctx, []string{filepath.Dir(before)}, scope, func(f file) {
			if doublestar.MatchUnvalidated(pattern+"/**", f.path) {
				visit(f)
			}
		})
	}
	return err
}

// walk passes visit each file in scope at or beneath paths, once. It leaves out
// what it cannot read. It fails when ctx ends, even if the disk is not answering.
func walk(ctx context.Context, paths []string, scope Scope, visit func(file)) error {
	found := make(chan file, 1024)
	w := &walker{ctx: ctx, scope: scope, found: found, tops: map[string]bool{}, indexes: map[string]*index{}}
	go func() {
		defer close(found)
		w.walk(paths)
	}()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case f, more := <-found:
			if !more {
				return ctx.Err()
			}
			visit(f)
		}
	}
}

type walker struct {
	ctx     context.Context
	scope   Scope
	found   chan<- file
	self    userfs.User
	tops    map[string]bool   // the paths asked about, with no link above them
	indexes map[string]*index // by the top of the work tree
}

func (w *walker) walk(paths []string) {
	names := w.byDirectory(paths)
	for _, dir := range slices.Sorted(maps.Keys(names)) {
		if w.ctx.Err() == nil && !w.wanted(dir) {
			w.visitNames(dir, names[dir])
		}
	}
}

// byDirectory fills in w.tops, and returns their names by directory. A command
// may be given a hundred thousand, which then share the search for their repository.
func (w *walker) byDirectory(paths []string) map[string][]string {
	names := map[string][]string{}
	resolved := map[string]string{}
	for _, path := range paths {
		dir, name := filepath.Split(path)
		if w.ctx.Err() != nil || !filepath.IsAbs(dir) || name == "" {
			continue
		}
		if resolved[dir] == "" {
			resolved[dir] = w.self.Resolve(dir)
		}
		dir = resolved[dir]
		top := filepath.Join(dir, name)
		if !w.tops[top] {
			w.tops[top] = true
			names[dir] = append(names[dir], name)
		}
	}
	return names
}

// wanted reports whether path is at or beneath one of the tops.
func (w *walker) wanted(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if w.tops[path] {
			return true
		}
	}
	return false
}

func (w *walker) visitNames(path string, names []string) {
	dir, err := w.self.OpenDir(path)
	if err != nil {
		return
	}
	defer dir.Close()
	index := w.indexAround(path)
	for _, name := range names {
		w.visit(dir, name, index)
	}
}

// visit looks at a name in dir, whose work tree has this index, or nil.
func (w *walker) visit(dir *userfs.Dir, name string, index *index) {
	if w.ctx.Err() != nil || (name == ".git" && w.scope != All) {
		return
	}
	stat, err := dir.Stat(name)
	if err != nil {
		return
	}
	path := filepath.Join(dir.Path, name)
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		w.visitDir(path, index)
		return
	}
	f := file{version{path, stat.Ino, stat.Size, stat.Ctim}, index.status(dir, name, stat)}
	if !w.scope.includes(f.status) {
		return
	}
	select {
	case w.found <- f:
	case <-w.ctx.Done():
	}
}

func (w *walker) visitDir(path string, index *index) {
	if w.scope == Changed && index != nil && !w.tops[path] && !index.tracksUnder(path) {
		return
	}
	dir, err := w.self.OpenDir(path)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Names()
	if slices.Contains(names, ".git") {
		if w.scope != All && !w.tops[path] {
			return // git leaves a repository within a repository alone
		}
		index = w.indexAround(path)
	}
	for _, name := range names {
		w.visit(dir, name, index)
	}
}

// indexAround returns the index of the work tree that dir is in, or nil.
func (w *walker) indexAround(dir string) *index {
	tree := workspace.Find(dir, "")
	index, known := w.indexes[tree.Root]
	if !known {
		index = readIndex(tree, w.wanted)
		w.indexes[tree.Root] = index
	}
	return index
}

// includes errs towards a file that git knows nothing about.
func (s Scope) includes(of status) bool {
	switch of {
	case staged, changed:
		return s&Changed != 0
	case untracked:
		return s&Untracked != 0
	default:
		return true
	}
}
