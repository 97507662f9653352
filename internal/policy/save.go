package policy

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

// A target is a policy file about to be replaced. Its directory is held open,
// so that nothing renamed or linked meanwhile can redirect the write.
type target struct {
	dir        *os.File
	path, name string
	old        []byte
	mode       fs.FileMode
	uid, gid   int
}

// update calls change while no other agentwatch is changing the file at path.
func update(path string, change func(*target) error) error {
	if path == SystemFile {
		if err := makeSystemDirectory(); err != nil {
			return err
		}
	}
	r, err := trace(path)
	if err != nil {
		return err
	}
	if !r.missing {
		if err := checkRegular(r.steps[len(r.steps)-1]); err != nil {
			return err
		}
	}
	dir, err := openPlain(unix.AT_FDCWD, filepath.Dir(r.path), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := lock(dir); err != nil {
		return err
	}
	// A new file is readable by all, because the hook reads it without root.
	t := &target{dir: dir, path: r.path, name: filepath.Base(r.path), mode: 0o644, uid: os.Geteuid(), gid: os.Getegid()}
	if err := t.readOld(r); err != nil {
		return err
	}
	return change(t)
}

func makeSystemDirectory() error {
	dir := filepath.Dir(SystemFile)
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, 0o755) // whatever the umask
}

func lock(dir *os.File) error {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
	}
	return errors.New("another process keeps its directory locked; lslocks names it")
}

func (t *target) readOld(r *route) error {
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
	t.old, t.mode = f.data, f.info.Mode().Perm()
	t.uid, t.gid = owner(f.info), int(f.info.Sys().(*syscall.Stat_t).Gid)
	return nil
}

// write puts data in the directory under name, whole or not at all.
func (t *target) write(name string, data []byte) error {
	dir, temporary := int(t.dir.Fd()), ".policy-"+rand.Text()
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), t.path)
	_, err = f.Write(data)
	if err == nil && os.Geteuid() == 0 {
		err = f.Chown(t.uid, t.gid)
	}
	if err = errors.Join(err, f.Chmod(t.mode), f.Sync(), f.Close()); err == nil {
		err = unix.Renameat(dir, temporary, dir, name)
	}
	if err != nil {
		return errors.Join(err, unix.Unlinkat(dir, temporary, 0))
	}
	return t.dir.Sync()
}
