package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

// indexedPaths is how many Paths a finding may have before they are given a pathSet.
const indexedPaths = 16

// A pathSet says quickly whether a file is among very many paths, or beneath one.
// A command can name a hundred thousand, and then deletes each.
type pathSet struct {
	paths list.Set
	globs []string
}

// index drops repeats from a long list of Paths, and gives it a pathSet.
func (f *Finding) index() {
	if len(f.Paths) <= indexedPaths {
		return
	}
	f.named = &pathSet{paths: make(list.Set, len(f.Paths))}
	var distinct []string
	for _, file := range f.Paths {
		if f.named.paths[file] {
			continue
		}
		f.named.paths[file] = true
		distinct = append(distinct, file)
		if isGlob(file) {
			f.named.globs = append(f.named.globs, file)
		}
	}
	f.Paths = distinct
}

// names reports whether Paths take in file.
func (f Finding) names(file string) bool {
	takesIn := func(shown string) bool { return place.Within(file, shown) || globTakesIn(shown, file) }
	if f.named == nil {
		return slices.ContainsFunc(f.Paths, takesIn)
	}
	for dir := file; dir != ""; dir = place.Parent(dir) {
		if f.named.paths[dir] {
			return true
		}
	}
	return (f.named.paths["/"] && path.IsAbs(file)) || slices.ContainsFunc(f.named.globs, takesIn)
}

func isGlob(shown string) bool { return path.IsAbs(shown) && strings.ContainsAny(shown, "*?[") }

func globTakesIn(shown, file string) bool {
	if !isGlob(shown) {
		return false
	}
	matched, _ := doublestar.Match(shown+"/**", file)
	return matched
}
