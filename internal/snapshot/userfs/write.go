package userfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Create makes a new, private file.
func (d *Dir) Create(name string) (*os.File, error) {
	var fd int
	err := d.user.do(func() (err error) {
		fd, err = unix.Openat(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Mkdir makes a directory.
func (d *Dir) Mkdir(name string, perm uint32) error {
	return d.user.do(func() error { return unix.Mkdirat(d.fd, name, perm) })
}

// Mkfifo makes a private named pipe.
func (d *Dir) Mkfifo(name string) error {
	return d.user.do(func() error { return unix.Mkfifoat(d.fd, name, 0o600) })
}

// Symlink makes a symbolic link.
func (d *Dir) Symlink(target, name string) error {
	return d.user.do(func() error { return unix.Symlinkat(target, d.fd, name) })
}

// Rename renames within the directory, replacing what is there.
func (d *Dir) Rename(from, to string) error {
	return d.user.do(func() error { return unix.Renameat(d.fd, from, d.fd, to) })
}

// Remove removes a file or an empty directory.
func (d *Dir) Remove(name string) error {
	return d.user.do(func() error {
		err := unix.Unlinkat(d.fd, name, 0)
		if errors.Is(err, unix.EISDIR) {
			return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR)
		}
		return err
	})
}

// Attributes are what a file has besides its name and contents.
type Attributes struct {
	Mode     uint32 // the type and permission bits of st_mode
	UID, GID uint32
	ModTime  int64 // Unix nanoseconds
}

// SetAttributes sets the attributes of name, which must be of their type.
//
// Root's own rights serve for one thing: to give away a file that is the user's.
// The kernel then drops its setuid and setgid bits, and they come back only as
// far as the user could have set them.
func (d *Dir) SetAttributes(name string, want Attributes) error {
	var fd int
	err := d.user.do(func() (err error) {
		fd, err = unix.Openat(d.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var have unix.Stat_t
	if err := unix.Fstat(fd, &have); err != nil {
		return err
	}
	kind := want.Mode & unix.S_IFMT
	if have.Mode&unix.S_IFMT != kind {
		return errors.New("replaced by something else meanwhile")
	}
	chmod := func() error {
		if kind == unix.S_IFLNK {
			return nil
		}
		return unix.Chmod(handle(fd), want.Mode&^unix.S_IFMT)
	}
	err = d.user.do(func() error {
		if have.Mode != want.Mode {
			if err := chmod(); err != nil {
				return err
			}
		}
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(want.ModTime)}
		return unix.UtimesNanoAt(d.fd, name, times, unix.AT_SYMLINK_NOFOLLOW)
	})
	sameOwner := have.Uid == want.UID && have.Gid == want.GID
	if err != nil || sameOwner {
		return err
	}
	if d.user.UID != 0 && int(have.Uid) != d.user.UID {
		return unix.EPERM
	}
	if err := unix.Fchownat(fd, "", int(want.UID), int(want.GID), unix.AT_EMPTY_PATH); err != nil {
		return err
	}
	if d.user.UID == 0 || int(want.UID) == d.user.UID {
		return d.user.do(chmod)
	}
	return nil
}
