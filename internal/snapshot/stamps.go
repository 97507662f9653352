package snapshot

import (
	"time"

	"golang.org/x/sys/unix"
)

// clockGrain is the longest that a filesystem gives one time to successive changes.
const clockGrain = 2 * time.Second

// A stamp changes whenever its file does. That of an absent file is zero.
type stamp struct {
	inode   uint64
	changed unix.Timespec
}

func stampOf(path string, flags int) stamp {
	var stat unix.Stat_t
	_ = unix.Fstatat(unix.AT_FDCWD, path, &stat, flags)
	return stamp{stat.Ino, stat.Ctim}
}

// stamps tell which paths have changed, while a command waits. Most of those
// asked about are absent, and one look at a directory serves for all in it.
type stamps struct{ paths, parents map[string]stamp }

func newStamps() stamps { return stamps{map[string]stamp{}, map[string]stamp{}} }

// changed returns the paths that differ from when it was last called.
func (s stamps) changed(paths []string) (changed []string) {
	still := map[string]bool{}
	for _, path := range paths {
		dir := parent(path)
		if _, seen := still[dir]; !seen {
			still[dir] = s.isStill(dir)
		}
		before, known := s.paths[path]
		if known && before == (stamp{}) && still[dir] {
			continue
		}
		s.paths[path] = stampOf(path, unix.AT_SYMLINK_NOFOLLOW)
		if s.paths[path] != before {
			changed = append(changed, path)
		}
	}
	return changed
}

// isStill reports whether no name has appeared in dir since it was last asked.
func (s stamps) isStill(dir string) bool {
	before, known := s.parents[dir]
	now := stampOf(dir, 0)
	s.parents[dir] = now
	if time.Since(time.Unix(now.changed.Unix())) < clockGrain {
		delete(s.parents, dir) // the next change may leave the same stamp
	}
	return known && now == before
}
