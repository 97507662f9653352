package undo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/term"
)

// namedWriters is how many of a file's writers a note names.
const namedWriters = 3

// inUse means that a file is open for writing. Its writer would go on with the
// file that undo replaced, and what it wrote would be lost.
type inUse struct {
	name    string
	writers []string
}

func (e *inUse) Error() string {
	by := strings.Join(e.writers[:min(len(e.writers), namedWriters)], ", ")
	if more := len(e.writers) - namedWriters; more > 0 {
		by += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("%s is open for writing in %s", e.name, cmp.Or(by, "a process that cannot be seen from here"))
}

// fileID identifies a file under any name, and in any mount namespace.
type fileID struct{ device, inode uint64 }

// writers lists the processes that have each file open for writing, or mapped writable.
type writers map[fileID][]string

// findWriters leaves out what it cannot read, as processes come and go.
func findWriters() writers {
	found := writers{}
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		files := append(openForWriting(process), mappedWritable(process)...)
		if len(files) == 0 {
			continue
		}
		comm, _ := process.Comm()
		name := fmt.Sprintf("%s (%d)", term.Shorten(comm, 64), process.PID)
		for _, file := range files {
			if !slices.Contains(found[file], name) {
				found[file] = append(found[file], name)
			}
		}
	}
	return found
}

func openForWriting(process procfs.Proc) (files []fileID) {
	fds, _ := process.FileDescriptors()
	for _, fd := range fds {
		link := fmt.Sprintf("/proc/%d/fd/%d", process.PID, fd)
		var self unix.Stat_t // the link's own mode is that of the open
		if unix.Lstat(link, &self) != nil || self.Mode&unix.S_IWUSR == 0 {
			continue
		}
		// DONT_SYNC keeps a stalled network or FUSE file system from being asked.
		var file unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &file)
		if err == nil && file.Mode&unix.S_IFMT == unix.S_IFREG {
			files = append(files, fileID{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino})
		}
	}
	return files
}

func mappedWritable(process procfs.Proc) (files []fileID) {
	mappings, _ := process.ProcMaps()
	for _, mapping := range mappings {
		if mapping.Perms.Write && mapping.Perms.Shared {
			files = append(files, fileID{mapping.Dev, mapping.Inode})
		}
	}
	return files
}

// checkWriters returns an *inUse if the file has a writer. It also asks the kernel,
// which knows of writers that are newer than p.writers, or that /proc does not show.
func (p *Plan) checkWriters(dir *userfs.Dir, name string) error {
	stat, err := dir.Stat(name)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil //nolint:nilerr // there is no file to write to
	}
	file := fileID{stat.Dev, stat.Ino}
	if len(p.writers[file]) == 0 {
		if !dir.HasWriter(name) {
			return nil
		}
		p.writers = findWriters()
	}
	return &inUse{name, p.writers[file]}
}

// checkUnused returns an *inUse for the first of paths that has a writer.
func (p *Plan) checkUnused(paths []string) error {
	for _, path := range paths {
		err := p.inDirOf(path, p.checkWriters)
		if _, used := errors.AsType[*inUse](err); used {
			return err
		}
	}
	return nil
}

// spareOpenFiles leaves alone the files that have a writer. Those of a database are seen to together.
func (p *Plan) spareOpenFiles() {
	for _, item := range p.sorted() {
		if item.group != nil || item.now.Kind() != unix.S_IFREG {
			continue
		}
		if err := p.checkUnused([]string{item.Path}); err != nil {
			leaveInUse(item, err)
		}
	}
}

// waitsForWriter reports whether the plan could do more once some process closes a file.
func (p *Plan) waitsForWriter() bool {
	return slices.ContainsFunc(p.sorted(), func(it *Item) bool { return it.inUse })
}

// leaveInUse also names the writer of a file that is being left for another reason.
func leaveInUse(item *Item, why error) {
	if item.active() {
		item.fail(why)
	} else if item.Action == Leave && !item.inUse {
		item.alsoInUse = why.Error()
	}
}
