package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"agentwatch/internal/proc"
)

// LockTree makes this the one session that enforces on a tree, until the result is
// closed or the process ends. It fails if another has locked a member or one of
// the roots' ancestors.
//
// The lock is on the byte of a shared file that stands for a root.
func LockTree(runDir string, roots, members []int) (io.Closer, error) {
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(runDir, "claims"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lockTree(file.Fd(), roots, members); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func lockTree(fd uintptr, roots, members []int) error {
	related := slices.Clone(members)
	for _, root := range roots {
		lock, parent := lockFor(root)
		if lock != nil && unix.FcntlFlock(fd, unix.F_OFD_SETLK, lock) != nil {
			return lockedError(root)
		}
		for parent != 0 {
			related = append(related, parent)
			_, parent = lockFor(parent)
		}
	}
	for _, pid := range related {
		lock, _ := lockFor(pid)
		if lock == nil {
			continue
		}
		if unix.FcntlFlock(fd, unix.F_OFD_GETLK, lock) != nil || lock.Type != unix.F_UNLCK {
			return lockedError(pid)
		}
	}
	return nil
}

// lockFor returns no lock for a process that is gone.
func lockFor(pid int) (lock *unix.Flock_t, parent int) {
	const pidBits = 22
	stat, err := proc.Stat(pid)
	if err != nil {
		return nil, 0
	}
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(stat.Starttime)<<pidBits | int64(pid), Len: 1}, stat.PPID
}

func lockedError(pid int) error {
	return fmt.Errorf("another session already enforces on process %d; stop that one, or use --mode audit", pid)
}
