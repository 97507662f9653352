// Package safefile reads and replaces small settings files in directories where
// an untrusted user may have planted links, pipes or huge files.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxFileBytes = 1 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d KiB", maxFileBytes>>10)

// A route is the way to a file: each directory and link passed, then the file.
// It is looked at first, and its end is then opened without following any link.
type route struct {
	path    string // free of links
	steps   []fs.FileInfo
	missing bool // only the file itself is not there
}

func trace(path string) (*route, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	r := &route{path: "/"}
	walk := NewWalk(path)
	for name := range walk.Names() {
		next := Step(r.path, name)
		info, err := os.Lstat(next)
		if errors.Is(err, fs.ErrNotExist) && walk.atEnd() {
			r.path, r.missing = next, true
			return r, nil
		} else if err != nil {
			return nil, err
		}
		r.steps = append(r.steps, info)
		if !isLink(info) {
			r.path = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return nil, err
		}
		if !walk.CanFollow() {
			return nil, syscall.ELOOP
		}
		walk.Follow(target)
	}
	// Checked before any open, because opening a device can itself have an effect.
	return r, checkRegular(r.steps[len(r.steps)-1])
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// checkLinks refuses to lend root's rights to whoever made a link: theirs must
// end at something of their own.
func (r *route) checkLinks(end fs.FileInfo) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, step := range r.steps {
		maker := owner(step)
		if isLink(step) && maker != 0 && maker != owner(end) {
			return fmt.Errorf("not following the link %s, which user %d made to a file of another user's",
				step.Name(), maker)
		}
	}
	return nil
}

// ChangeableBy reports whether a user could write or replace the file without
// being root. Any group that can write is taken to include them.
func (f *File) ChangeableBy(uid int) bool {
	return slices.ContainsFunc(f.steps, func(step fs.FileInfo) bool {
		sticky := step.IsDir() && step.Mode()&fs.ModeSticky != 0
		shared := step.Mode()&0o022 != 0 && !isLink(step) && !sticky
		owned := uid != 0 && owner(step) == uid
		return shared || owned
	})
}

// openPlain opens a path that has no links, without waiting on what it finds.
func openPlain(dir int, path string, flags uint64) (*os.File, error) {
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   flags | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// A File is the content of a file, and where it came from.
type File struct {
	Data  []byte
	Owner int
	info  fs.FileInfo
	steps []fs.FileInfo
}

// Read reads a regular file of at most 1 MiB, and never waits for one.
func Read(path string) (*File, error) {
	r, err := trace(path)
	if err != nil {
		return nil, err
	}
	if r.missing {
		return nil, syscall.ENOENT
	}
	return r.read(unix.AT_FDCWD, r.path)
}

// read reads the end of the route, which dir knows as name.
func (r *route) read(dir int, name string) (*File, error) {
	f, err := openPlain(dir, name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkRegular(info), r.checkLinks(info)); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return &File{Data: data, Owner: owner(info), info: info, steps: append(r.steps, info)}, err
}

func checkRegular(info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return nil
}
