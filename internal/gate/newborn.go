package gate

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// An open creates its file before fanotify can hold it, so a refusal would leave
// the file behind. Even empty it can do harm: ~/.bash_profile hides ~/.profile.
const (
	// infancy is the longest that an open is taken to need, from creating its file to being held.
	infancy     = 2 * time.Second
	maxNewborns = 1 << 10
)

// countOpen leaves out the monitor's own, which saves every new file for undo.
func (f *files) countOpen(fd, tid int) {
	id, stat, err := identify(fd)
	if err != nil || stat.Size > 0 || unix.Tgkill(os.Getpid(), tid, 0) == nil {
		return
	}
	age := time.Since(time.Unix(id.born.Sec, int64(id.born.Nsec)))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.newborns[id] > 0 || age.Abs() < infancy && len(f.newborns) < maxNewborns {
		f.newborns[id]++
	}
}

// uncreate removes the file of a refused open, if that open made it and nobody else has opened it.
func (f *files) uncreate(o *Opening) {
	id, stat, err := identify(o.fd)
	if err != nil || o.Flags&unix.O_CREAT == 0 || stat.Size > 0 || stat.Nlink != 1 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.newborns[id] != 1 {
		return
	}
	if path, err := os.Readlink(fdPath(o.fd)); err == nil && unlinkIfSame(path, id) {
		delete(f.newborns, id)
		delete(f.names, id)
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
