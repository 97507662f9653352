package safefile

import (
	"iter"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// A Walk takes a path one name at a time, as the kernel does, because .. after
// a link leads to the parent of its target. It does no I/O: the caller looks at
// each name, and decides which links to trust.
type Walk struct {
	ahead []string
	links int
}

// NewWalk returns a Walk that stands before the first name of path.
func NewWalk(path string) *Walk { return &Walk{ahead: splitNames(path)} }

// Names yields the names still ahead, with those that Follow adds meanwhile.
// "/" means to start again from the root, and a spare slash yields "".
func (w *Walk) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for !w.atEnd() {
			name := w.ahead[0]
			w.ahead = w.ahead[1:]
			if !yield(name) {
				return
			}
		}
	}
}

// CanFollow reports whether the walk may pass one more link.
func (w *Walk) CanFollow() bool { return w.links < maxLinks }

// Follow puts a link's target in the place of the name just yielded. The caller
// has checked CanFollow, and stays in the link's directory.
func (w *Walk) Follow(target string) {
	w.ahead = append(splitNames(target), w.ahead...)
	w.links++
}

func (w *Walk) atEnd() bool { return len(w.ahead) == 0 }

func splitNames(path string) []string {
	names := strings.Split(path, "/")
	if filepath.IsAbs(path) {
		names[0] = "/"
	}
	return names
}

// Step returns the path that a Walk in dir reaches by name.
func Step(dir, name string) string {
	if name == "/" {
		return name
	}
	return filepath.Join(dir, name)
}

// Resolve returns where an open of the absolute path would end up, as far as
// links show it. Unlike filepath.EvalSymlinks, it needs nothing to exist.
func Resolve(path string) string {
	if len(path) > unix.PathMax {
		return path
	}
	resolved := "/"
	walk := NewWalk(path)
	for name := range walk.Names() {
		next := Step(resolved, name)
		target, err := os.Readlink(next)
		if err == nil && walk.CanFollow() {
			walk.Follow(target)
		} else {
			resolved = next
		}
	}
	return resolved
}
