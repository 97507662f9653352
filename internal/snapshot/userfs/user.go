// Package userfs lets root work in directories that a hostile user controls.
//
// The kernel checks every call against that user's rights, no symbolic link is
// ever followed, and no existing file is ever written to. A planted link
// therefore gains its owner nothing.
package userfs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// User is whose rights apply. A process that is not root acts with its own.
type User struct {
	UID    int   `json:"uid"`
	GID    int   `json:"gid"`
	Groups []int `json:"groups,omitempty"`
}

var self = sync.OnceValues(func() (User, error) {
	groups, err := os.Getgroups()
	return User{os.Geteuid(), os.Getegid(), groups}, err
})

// do runs f with the user's rights. They apply to the calling thread alone.
func (u User) do(f func() error) error {
	me, err := self()
	if err != nil {
		return err
	}
	if me.UID != 0 || u.UID == 0 {
		return f()
	}
	runtime.LockOSThread()
	defer func() {
		// A thread that cannot change back stays locked, and ends with its goroutine.
		if me.assume() == nil {
			runtime.UnlockOSThread()
		}
	}()
	if err := u.assume(); err != nil {
		return err
	}
	return f()
}

// withUIDAlone runs f with the user's UID, but with this process's groups.
func (u User) withUIDAlone(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, _ := unix.SetfsuidRetUid(u.UID)
	defer func() { _ = unix.Setfsuid(own) }()
	return f()
}

// assume sets the thread's file-system identity. Leaving UID 0 also suspends
// the capabilities that override file permissions.
func (u User) assume() error {
	if err := unix.Setgroups(u.Groups); err != nil {
		return fmt.Errorf("act as user %d: %w", u.UID, err)
	}
	// These calls report no failure; each returns the value from before it.
	_ = unix.Setfsgid(u.GID)
	_ = unix.Setfsuid(u.UID)
	if uid, _ := unix.SetfsuidRetUid(-1); uid != u.UID {
		return fmt.Errorf("act as user %d: %w", u.UID, unix.EPERM)
	}
	return nil
}

// Resolve returns path without symbolic links. The end of it need not exist.
func (u User) Resolve(path string) string {
	path = filepath.Clean(path)
	var resolved string
	err := u.do(func() (err error) {
		resolved, err = filepath.EvalSymlinks(path)
		return err
	})
	switch parent := filepath.Dir(path); {
	case err == nil:
		return resolved
	case parent == path:
		return path
	default:
		return filepath.Join(u.Resolve(parent), filepath.Base(path))
	}
}
