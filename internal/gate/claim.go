package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Claim makes this the one session that enforces on a tree, until the result is
// closed or the process ends. It fails if another has claimed a member or one of
// the roots' ancestors.
//
// A claim is a lock on the byte of a shared file that stands for a root.
func Claim(runDir string, roots, members []int) (io.Closer, error) {
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(runDir, "claims"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := claim(file.Fd(), roots, members); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func claim(fd uintptr, roots, members []int) error {
	related := slices.Clone(members)
	for _, root := range roots {
		if lock, _ := lockFor(root); lock != nil && unix.FcntlFlock(fd, unix.F_OFD_SETLK, lock) != nil {
			return claimedError(root)
		}
		for _, pid := lockFor(root); pid != 0; _, pid = lockFor(pid) {
			related = append(related, pid)
		}
	}
	for _, pid := range related {
		if lock, _ := lockFor(pid); lock != nil && (unix.FcntlFlock(fd, unix.F_OFD_GETLK, lock) != nil || lock.Type != unix.F_UNLCK) {
			return claimedError(pid)
		}
	}
	return nil
}

// lockFor returns no lock for a process that is gone.
func lockFor(pid int) (lock *unix.Flock_t, parent int) {
	const pidBits = 22
	stat, err := processStat(pid)
	if err != nil {
		return nil, 0
	}
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(stat.Starttime)<<pidBits | int64(pid), Len: 1}, stat.PPID
}

func claimedError(pid int) error {
	return fmt.Errorf("another session already enforces on process %d; stop that one, or use --mode audit", pid)
}
