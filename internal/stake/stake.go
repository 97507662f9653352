// Package stake says what a command would destroy, where that is cheap to know.
package stake

import (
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
	files, changed, untracked int
	partial                   bool
}

// Describe returns a phrase such as "1,204 files, 3 with uncommitted changes",
// or "" if there are no files at these paths.
func Describe(paths []string) string {
	t := tally{deadline: time.Now().Add(budget)}
	for _, top := range paths {
		t.count(top)
	}
	if t.files == 0 {
		return ""
	}
	phrase := units.Count(t.files, "file")
	if t.partial {
		phrase = "at least " + phrase
	}
	if t.changed > 0 {
		phrase += ", " + units.Number(t.changed) + " with uncommitted changes"
	}
	if t.untracked > 0 {
		phrase += ", " + units.Number(t.untracked) + " not in git"
	}
	return phrase
}

func (t *tally) count(top string) {
	tracked := trackedUnder(top)
	// What cannot be read is not counted.
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if t.partial = time.Now().After(t.deadline); t.partial {
			return fs.SkipAll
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
		if err != nil {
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
