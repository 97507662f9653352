package safefile

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Resolve returns where an open of the absolute path would end up, as far as
// links show it. Unlike filepath.EvalSymlinks, it needs nothing to exist.
func Resolve(path string) string {
	links := 0
	return resolve(path, &links)
}

func resolve(path string, links *int) string {
	if path == "/" || len(path) > unix.PathMax {
		return path
	}
	dir := resolve(filepath.Dir(path), links)
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || *links == maxLinks {
		return path
	}
	*links++
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return resolve(filepath.Clean(target), links)
}
