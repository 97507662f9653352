// Package gitignore matches directories against the patterns of gitignore(5).
package gitignore

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Patterns are in the order that git applies them: the last match decides.
type Patterns []pattern

type pattern struct {
	dir      string // of the file that it is from, with a slash at the end
	glob     string // relative to dir
	negated  bool
	dirsOnly bool
}

// braces mean nothing to git.
var braces = strings.NewReplacer("{", `\{`, "}", `\}`)

// Parse returns the patterns of a file that applies to dir, which is absolute and clean.
func Parse(dir, text string) (patterns Patterns) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		p := pattern{dir: dir + "/"}
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.dirsOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*" // to git, that is what is in a directory, and not the directory
		}
		p.glob = braces.Replace(strings.TrimPrefix(line, "/"))
		patterns = append(patterns, p)
	}
	return patterns
}

// Hide reports whether the patterns single out dir, or all that could be in it.
// That a directory above it is ignored says nothing about this one.
func (patterns Patterns) Hide(dir string) bool {
	return patterns.hideItself(dir) || patterns.hideContents(dir)
}

func (patterns Patterns) hideItself(dir string) bool {
	for _, p := range slices.Backward(patterns) {
		if p.matches(dir) {
			return !p.negated
		}
	}
	return false
}

func (patterns Patterns) hideContents(dir string) bool {
	const anyName = "\x00" // only a wildcard can match it
	for _, p := range slices.Backward(patterns) {
		if p.negated {
			return false // it may bring back a file in dir
		}
		if !p.dirsOnly && strings.HasSuffix(p.glob, "*") && p.matches(dir+"/"+anyName) {
			return true
		}
	}
	return false
}

func (p pattern) matches(path string) bool {
	rel, ok := strings.CutPrefix(path, p.dir)
	return ok && doublestar.MatchUnvalidated(p.glob, rel)
}
