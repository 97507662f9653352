package safefile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lockPatience bounds the wait for other writers, since anyone who can read a
// directory can also lock it.
const lockPatience = 5 * time.Second

// A Target is a file about to be replaced. Its directory is held open,
// so that nothing renamed or linked meanwhile can redirect the write.
type Target struct {
	// Old is empty for a file that does not exist yet.
	Old []byte
	// Owner stays the owner, as the group and mode stay what they are.
	Owner int

	dir        *os.File
	path, name string
	mode       fs.FileMode
	group      int
}

// Update calls change while no other Update is at work on the file at path.
// A file that it creates is readable by all.
func Update(path string, change func(*Target) error) error {
	r, err := trace(path)
	if err != nil {
		return err
	}
	dir, err := openPlain(unix.AT_FDCWD, filepath.Dir(r.path), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := lock(dir); err != nil {
		return err
	}
	t := &Target{
		dir:   dir,
		path:  r.path,
		name:  filepath.Base(r.path),
		mode:  0o644,
		Owner: os.Geteuid(),
		group: os.Getegid(),
	}
	if err := t.readOld(r); err != nil {
		return err
	}
	return change(t)
}

func lock(dir *os.File) error {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
	}
	return errors.New("another process keeps its directory locked; lslocks names it")
}

func (t *Target) readOld(r *route) error {
	f, err := r.read(int(t.dir.Fd()), t.name)
	if errors.Is(err, fs.ErrNotExist) {
		info, err := t.dir.Stat()
		if err != nil {
			return err
		}
		return r.checkLinks(info)
	} else if err != nil {
		return err
	}
	t.Old, t.mode = f.Data, f.info.Mode().Perm()
	t.Owner, t.group = f.Owner, int(f.info.Sys().(*syscall.Stat_t).Gid)
	return nil
}

// Replace makes data the file's content, whole or not at all.
func (t *Target) Replace(data []byte) error { return t.write(t.name, data) }

// BackUp copies the old content to a file beside it, whose path it returns.
func (t *Target) BackUp() (string, error) {
	const suffix = ".bak"
	return t.path + suffix, t.write(t.name+suffix, t.Old)
}

// write does not use renameio, which cannot start from the descriptor of a
// directory that was opened without links, and does not sync the directory.
func (t *Target) write(name string, data []byte) error {
	if len(data) > maxFileBytes {
		return errTooLarge
	}
	dir := int(t.dir.Fd())
	temporary := ".agentwatch-" + rand.Text()
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	err = t.fillAndClose(os.NewFile(uintptr(fd), t.path), data)
	if err == nil {
		err = unix.Renameat(dir, temporary, dir, name)
	}
	if err != nil {
		return errors.Join(err, unix.Unlinkat(dir, temporary, 0))
	}
	return t.dir.Sync()
}

// fillAndClose gives a new file its data, and the owner and mode of the target.
func (t *Target) fillAndClose(f *os.File, data []byte) error {
	_, err := f.Write(data)
	if err == nil && os.Geteuid() == 0 {
		err = f.Chown(t.Owner, t.group)
	}
	return errors.Join(err, f.Chmod(t.mode), f.Sync(), f.Close())
}
