package snapshot

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentwatch/internal/realpath"
	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/snapshot/userfs"
)

// coverage says which paths have snapshots. It is safe for concurrent use.
type coverage struct {
	user     userfs.User
	home     string
	excluded []string

	mu      sync.RWMutex
	roots   map[string]bool // everything under these is covered
	omitted map[string]store.Omission
}

func newCoverage(user userfs.User, home string, excluded []string) *coverage {
	c := &coverage{user: user, home: "/", roots: map[string]bool{}, omitted: map[string]store.Omission{}}
	if home != "" {
		c.home = user.Resolve(home)
	}
	for _, path := range excluded {
		if path, err := filepath.Abs(path); err == nil {
			c.excluded = append(c.excluded, userfs.User{}.Resolve(path))
		}
	}
	return c
}

// tooBroad reports whether path is, or contains, the home directory.
func (c *coverage) tooBroad(path string) bool { return realpath.Within(c.home, path) }

func (c *coverage) excludes(path string) bool { return realpath.WithinAny(path, c.excluded) }

// add makes path a root, and reports whether it may be one.
func (c *coverage) add(path string) bool {
	if c.tooBroad(path) || c.excludes(path) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.roots[path] = true
	return true
}

// rootOf returns the nearest root at or above path, or "" if it is not covered.
func (c *coverage) rootOf(path string) string {
	if !filepath.IsAbs(path) || c.excludes(path) {
		return ""
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	for ; path != "/"; path = parent(path) {
		if c.roots[path] {
			return path
		}
	}
	return ""
}

func (c *coverage) includes(path string) bool { return c.rootOf(path) != "" }

// rootsUnder returns the roots at or under any of dirs.
func (c *coverage) rootsUnder(dirs ...string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var roots []string
	for root := range c.roots {
		holdsRoot := func(dir string) bool { return filepath.IsAbs(dir) && realpath.Within(root, dir) }
		if slices.ContainsFunc(dirs, holdsRoot) {
			roots = append(roots, root)
		}
	}
	return roots
}

// omit records why path has no copy, or with 0 that it lacks none.
func (c *coverage) omit(path string, why store.Omission) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if why == 0 {
		delete(c.omitted, path)
	} else {
		c.omitted[path] = why
	}
}

// omittedFor returns the paths that have no copy for this reason, sorted.
func (c *coverage) omittedFor(why store.Omission) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var paths []string
	for path, reason := range c.omitted {
		if reason == why {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (c *coverage) describe(paths []string) string {
	reasons := map[string]string{}
	var outside []string
	for _, path := range paths {
		path = filepath.Join(c.user.Resolve(filepath.Dir(path)), filepath.Base(path))
		switch {
		case c.tooBroad(path):
			reasons[path] = "too broad to copy"
		case c.excludes(path):
			reasons[path] = "agentwatch's own"
		case !c.includes(path):
			outside = append(outside, path)
		default:
			c.omissionsAround(path, reasons)
		}
	}
	if lost := slices.Sorted(maps.Keys(reasons)); len(lost) > 0 {
		for i, path := range lost {
			lost[i] = fmt.Sprintf("%s (%s)", path, reasons[path])
		}
		return "undo cannot restore " + sample(lost, 2)
	}
	if len(outside) > 0 {
		return "undo has no copy yet of " + sample(outside, 2) + ", and takes one first if there is room"
	}
	return ""
}

func (c *coverage) omissionsAround(path string, reasons map[string]string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for omitted, why := range c.omitted {
		if realpath.Within(omitted, path) {
			reasons[omitted] = why.String()
		} else if realpath.Within(path, omitted) {
			reasons[path] = why.String()
		}
	}
}

// sample lists the first n items, and counts the rest.
func sample(items []string, n int) string {
	if len(items) <= n {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
}
