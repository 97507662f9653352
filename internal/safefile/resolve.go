package safefile

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve returns where an open of the absolute path would end up, as far as
// links show it. Unlike filepath.EvalSymlinks, it needs nothing to exist.
func Resolve(path string) string {
	if len(path) > unix.PathMax {
		return path
	}
	resolved, links := "/", 0
	// One name at a time, because .. after a link leads to the parent of its target.
	for ahead := strings.Split(path, "/"); len(ahead) > 0; {
		next := filepath.Join(resolved, ahead[0])
		ahead = ahead[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		ahead, links = append(strings.Split(target, "/"), ahead...), links+1
	}
	return resolved
}
