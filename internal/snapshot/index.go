package snapshot

import (
	"iter"
	"path/filepath"
	"strings"

	"agentwatch/internal/snapshot/store"
)

// index holds the last seen state of each path. It stores a directory's path once.
type index struct {
	dirs map[string]map[string]*store.Entry
	size int
}

func newIndex() *index { return &index{dirs: map[string]map[string]*store.Entry{}} }

// split divides a clean, absolute path into its directory and its name.
func split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

func parent(path string) string {
	dir, _ := split(path)
	return dir
}

// within reports whether path is dir or lies under it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// get returns the zero Entry for a path where there is nothing.
func (x *index) get(path string) store.Entry {
	dir, name := split(path)
	if entry := x.dirs[dir][name]; entry != nil {
		return *entry
	}
	return store.Entry{}
}

func (x *index) set(path string, entry store.Entry) {
	dir, name := split(path)
	entries := x.dirs[dir]
	switch old := entries[name]; {
	case old != nil && entry.Exists():
		*old = entry
	case old != nil:
		x.size--
		if delete(entries, name); len(entries) == 0 {
			delete(x.dirs, dir)
		}
	case entry.Exists():
		if entries == nil {
			entries = map[string]*store.Entry{}
			x.dirs[strings.Clone(dir)] = entries
		}
		x.size++
		entries[strings.Clone(name)] = new(entry)
	}
}

// below returns every path under dir, parents first.
func (x *index) below(dir string) []string {
	var paths []string
	for name := range x.dirs[dir] {
		path := filepath.Join(dir, name)
		paths = append(append(paths, path), x.below(path)...)
	}
	return paths
}

func (x *index) all() iter.Seq2[string, store.Entry] {
	return func(yield func(string, store.Entry) bool) {
		for dir, entries := range x.dirs {
			for name, entry := range entries {
				if !yield(filepath.Join(dir, name), *entry) {
					return
				}
			}
		}
	}
}
