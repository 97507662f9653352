// Package stake says what a command would destroy, where that is cheap to know.
package stake

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"agentwatch/internal/gitindex"
	"agentwatch/internal/units"
)

const (
	// budget is how long a question may be kept from the person while files are counted.
	budget = 200 * time.Millisecond
	// maxIndex is the size of the largest git index that is read.
	maxIndex = 16 << 20
)

type tally struct {
	deadline                  time.Time
	scope                     Scope
	files, changed, untracked int
	partial                   bool
}

// A Scope is which of the files at a command's paths it can destroy.
type Scope uint8

// The scopes, which can be combined.
const (
	Changed   Scope = 1 << iota // since git last staged them
	Untracked                   // ignored ones too
	All       Scope = 0xff
)

// Describe returns a phrase such as "1,204 files, 3 with uncommitted changes",
// or "" if it finds no files in scope at these paths.
func Describe(paths []string, scope Scope) string {
	t := tally{deadline: time.Now().Add(budget), scope: scope}
	for _, top := range paths {
		t.count(top)
	}
	var parts []string
	add := func(n int, of Scope, kind string) {
		switch {
		case n == 0 || t.scope&of != of:
		case len(parts) == 0:
			parts = append(parts, units.Count(n, "file")+kind)
		default:
			parts = append(parts, units.Number(n)+kind)
		}
	}
	add(t.files, All, "")
	add(t.changed, Changed, " with uncommitted changes")
	add(t.untracked, Untracked, " not in git")
	switch phrase := strings.Join(parts, ", "); {
	case phrase == "" || t.scope == All && !t.partial:
		return phrase
	case t.scope == Untracked && !t.partial:
		return "up to " + phrase // only -x takes the ignored ones
	default:
		return "at least " + phrase // staged changes are not counted
	}
}

func (t *tally) count(top string) {
	tracked := trackedUnder(top)
	if tracked == nil {
		t.scope = All // there is no telling which
	}
	// What cannot be read is not counted.
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if t.partial = time.Now().After(t.deadline); t.partial {
			return fs.SkipAll
		}
		if err == nil && entry.IsDir() && entry.Name() == ".git" && t.scope != All {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return nil
		}
		t.files++
		if tracked == nil || strings.Contains(path, "/.git/") {
			return nil
		}
		if staged, ok := tracked[path]; !ok {
			t.untracked++
		} else if info, err := entry.Info(); err == nil && (uint32(info.Size()) != staged.Size || uint32(info.ModTime().Unix()) != staged.Modified) {
			t.changed++
		}
		return nil
	})
}

// trackedUnder returns what git has staged at or beneath top, by path, or nil
// outside a repository.
func trackedUnder(top string) map[string]gitindex.Entry {
	for dir := top; dir != "/" && dir != "."; dir = filepath.Dir(dir) {
		index, err := os.OpenFile(dir+"/.git/index", os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
		if errors.Is(err, syscall.ENOTDIR) && isFile(dir+"/.git") {
			return nil // a linked work tree, whose index is elsewhere
		} else if err != nil {
			continue
		}
		defer index.Close()
		if info, err := index.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxIndex {
			return nil
		}
		tracked := map[string]gitindex.Entry{}
		_, err = gitindex.Read(index, func(entry gitindex.Entry) {
			if path := dir + "/" + string(entry.Path); strings.HasPrefix(path, top) {
				tracked[path] = entry
			}
		})
		if err != nil {
			return nil
		}
		return tracked
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}
