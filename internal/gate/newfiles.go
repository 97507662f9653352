package gate

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// creationTime is the longest that an open is taken to need, from creating its file to being held.
	creationTime = 2 * time.Second
	maxNewFiles  = 1 << 10
)

// newFiles knows which files exist only because of an open that is held. The
// kernel creates a file before it asks, so a refusal would leave it behind, and
// even an empty one can do harm: ~/.bash_profile hides ~/.profile.
type newFiles struct {
	mu          sync.Mutex
	directories map[string]markedDirectory
	opens       map[inode]int // of each new file, the creating one included
}

// Every open in a markedDirectory has been seen since that time.
type markedDirectory struct {
	id    inode
	since time.Time
}

func trackNewFiles() *newFiles {
	return &newFiles{directories: map[string]markedDirectory{}, opens: map[inode]int{}}
}

func (n *newFiles) noteDirectory(fd int, id inode) {
	path, err := os.Readlink(fdPath(fd))
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && n.directories[path].id != id {
		n.directories[path] = markedDirectory{id, time.Now()}
	}
}

// noteOpen counts an open of an empty file, unless it is the monitor's own, which saves every new file for undo.
func (n *newFiles) noteOpen(id inode, path string, tid int) {
	if unix.Tgkill(os.Getpid(), tid, 0) == nil {
		return
	}
	born := time.Unix(id.born.Sec, int64(id.born.Nsec))

	n.mu.Lock()
	defer n.mu.Unlock()
	dir, marked := n.directories[filepath.Dir(path)]
	isNew := marked && born.After(dir.since) && time.Since(born).Abs() < creationTime
	if n.opens[id] > 0 || (isNew && len(n.opens) < maxNewFiles) {
		n.opens[id]++
	}
}

// removeIfUnused removes the file of a refused open, if that open made it and nobody else has opened it.
func (n *newFiles) removeIfUnused(fd int) {
	id, stat, err := identify(fd)
	if err != nil || stat.Size > 0 || stat.Nlink != 1 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if path, err := os.Readlink(fdPath(fd)); err == nil && n.opens[id] == 1 && unlinkIfSame(path, id) {
		delete(n.opens, id)
	}
}

// unlinkIfSame pins the directory first, since the agent can turn any part of path into a link.
func unlinkIfSame(path string, want inode) bool {
	dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	fd, err := unix.Openat(dir, filepath.Base(path), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	id, _, err := identify(fd)
	return err == nil && id == want && unix.Unlinkat(dir, filepath.Base(path), 0) == nil
}
