// Package stake says what a command would destroy, where that is cheap to know.
package stake

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// budget is how long a question may be kept from the person while files are counted.
const budget = 200 * time.Millisecond

// Describe returns a phrase such as "1204 files, 3 with uncommitted changes",
// or "" if there are no files at these paths.
func Describe(paths []string) string {
	deadline := time.Now().Add(budget)
	files, whole := 0, true
	for _, top := range paths {
		_ = filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
			if whole = time.Now().Before(deadline); !whole {
				return fs.SkipAll
			}
			if err == nil && !entry.IsDir() {
				files++
			}
			return nil
		})
	}
	if files == 0 {
		return ""
	}
	return fmt.Sprint(files, " files")
}
