package gate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentwatch/internal/realpath"
)

// maxDirectories bounds the search, and so the start-up, in a huge workspace.
const maxDirectories = 20_000

var past = time.Unix(1, 0)

// Protection says which files' opens to hold. Its functions are called from
// other goroutines.
type Protection struct {
	Home       string
	UID        int
	Workspaces []string
	// Roots are the files and directories to search outside the workspaces.
	Roots     []string
	Protected func(path string) bool
	// Skip reports whether a directory in a workspace is not searched.
	Skip func(dir string) bool
	// Symlink is told of each symlink in a workspace.
	Symlink func(path string)
	// Unheld is told, once for each cause, of files that cannot be held.
	Unheld func(error)
}

// Protect marks the protected files that exist, and from then on those that
// appear. It can be called again when the protection changes.
func (g *Gate) Protect(p Protection) {
	if g.files == nil {
		p.Unheld(fmt.Errorf("no file can be held (%w)", g.noFiles))
		return
	}
	f := g.files
	f.mu.Lock()
	f.protected = p.Protected
	f.mu.Unlock()

	if f.scout == nil {
		var err error
		if f.scout, err = newScout(f); err != nil {
			p.Unheld(fmt.Errorf("no file can be held (inotify: %w)", err))
			return
		}
	}
	f.scout.mu.Lock()
	defer f.scout.mu.Unlock()
	f.scout.Protection = p
	f.scout.searchAll()
}

// A scout finds protected files, and hears of new ones from inotify. It asks
// for new names only, so a build's writes cost it nothing.
type scout struct {
	files   *files
	fd      int
	inotify *os.File
	done    chan struct{}

	mu sync.Mutex
	Protection
	watches  map[int32]string
	reported map[string]bool
}

func newScout(f *files) (*scout, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	s := &scout{
		files: f, fd: fd, inotify: os.NewFile(uintptr(fd), "inotify"), done: make(chan struct{}),
		watches: map[int32]string{}, reported: map[string]bool{},
	}
	go s.listen()
	return s, nil
}

func (s *scout) listen() {
	defer close(s.done)
	buffer := make([]byte, 16<<10)
	for {
		n, err := s.inotify.Read(buffer)
		if err != nil {
			return
		}
		s.mu.Lock()
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			size, _ := binary.Decode(rest, binary.NativeEndian, &event)
			s.onEvent(event, unix.ByteSliceToString(rest[size:][:event.Len]))
			rest = rest[size+int(event.Len):]
		}
		s.mu.Unlock()
	}
}

func (s *scout) onEvent(event unix.InotifyEvent, name string) {
	switch dir, known := s.watches[event.Wd]; {
	case event.Mask&unix.IN_Q_OVERFLOW != 0:
		s.searchAll()
	case event.Mask&unix.IN_IGNORED != 0:
		delete(s.watches, event.Wd)
	case known && name != "":
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && s.visit(path, info.Mode()) {
			s.search(path)
		}
	}
}

func (s *scout) searchAll() {
	s.search("/")
}

// search goes breadth first, so that the limit leaves out only the deepest.
func (s *scout) search(top string) {
	searched := len(s.watches)
	if top == "/" {
		searched = 0
	}
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		if searched++; searched > maxDirectories && !s.leadsToRoot(queue[0]) {
			s.unheld(queue[0], fmt.Errorf("only %d directories are searched", maxDirectories))
			continue
		}
		queue = append(queue, s.searchDirectory(queue[0])...)
	}
}

func (s *scout) searchDirectory(path string) (below []string) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		s.unreachable(path, err)
		return nil
	}
	defer dir.Close()
	fd := int(dir.Fd())
	if _, stat, err := identify(fd); err != nil || !s.mayFollow(fd, path, stat) {
		return nil
	}

	// The watch comes first, so that nothing arrives unseen.
	watch, err := unix.InotifyAddWatch(s.fd, fdPath(fd), unix.IN_CREATE|unix.IN_MOVED_TO)
	if err != nil {
		s.unheld(path, fmt.Errorf("inotify: %w", err))
	} else {
		s.watches[int32(watch)] = path
	}
	if path == s.Home || slices.Contains(s.Workspaces, path) || realpath.WithinAny(path, s.Roots) {
		s.holdChildren(path)
	}

	entries, err := dir.ReadDir(-1)
	if err != nil {
		s.unreachable(path, err)
	}
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); s.visit(child, entry.Type()) {
			below = append(below, child)
		}
	}
	return below
}

// visit marks path if it is a protected file, and reports whether to search it.
func (s *scout) visit(path string, mode fs.FileMode) (search bool) {
	workspace := s.workspaceOf(path)
	toRoot := s.leadsToRoot(path)
	if workspace == "" && !toRoot && !realpath.WithinAny(path, s.Roots) {
		return false
	}
	if mode.IsDir() {
		name := filepath.Base(path)
		skipped := name == ".git" || s.Skip(path) || (workspace == s.Home && strings.HasPrefix(name, "."))
		return !skipped || toRoot || realpath.WithinAny(path, s.Roots)
	}
	isLink := mode&fs.ModeSymlink != 0
	if isLink && workspace != "" {
		s.Symlink(path)
	}
	if s.Protected(path) {
		s.holdFile(path)
	}
	// Dotfiles are often links into a repository.
	return isLink && toRoot
}

// workspaceOf does not count the root directory, which is too much to search.
func (s *scout) workspaceOf(path string) string {
	for _, workspace := range s.Workspaces {
		if workspace != "/" && realpath.Within(path, workspace) {
			return workspace
		}
	}
	return ""
}

// leadsToRoot reports whether path is, or is above, a place to search.
func (s *scout) leadsToRoot(path string) bool {
	beneath := func(root string) bool { return realpath.Within(root, path) }
	return slices.ContainsFunc(s.Roots, beneath) || slices.ContainsFunc(s.Workspaces, beneath)
}

// mayFollow refuses a symlink to someone else's file. With one, the agent could
// make every program on the machine wait for the monitor.
func (s *scout) mayFollow(fd int, path string, stat *unix.Statx_t) bool {
	if int(stat.Uid) == s.UID {
		return true
	}
	actual, err := os.Readlink(fdPath(fd))
	return err == nil && actual == path
}

func (s *scout) holdFile(path string) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		s.unreachable(path, err)
		return
	}
	defer unix.Close(fd)
	id, stat, err := identify(fd)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || !s.mayFollow(fd, path, stat) {
		return
	}
	if err := s.files.protect(fd, id, path); err != nil {
		s.unheld(path, fmt.Errorf("fanotify: %w", err))
	}
	// A file is often replaced by renaming a new one over it.
	s.holdChildren(filepath.Dir(path))
}

// holdChildren leaves out the system's directories, where every program opens files.
func (s *scout) holdChildren(dir string) {
	if dir == "/" || !realpath.Within(dir, s.Home) && s.workspaceOf(dir) == "" {
		return
	}
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	if id, stat, err := identify(fd); err == nil && s.mayFollow(fd, dir, stat) {
		if err := s.files.protectChildren(fd, id); err != nil {
			s.unheld(dir, fmt.Errorf("fanotify: %w", err))
		}
	}
}

// unreachable tells of a path that is there, but that root cannot open. A user's
// FUSE mount shuts root out, and NFS takes it for nobody.
func (s *scout) unreachable(path string, err error) {
	errno, _ := errors.AsType[unix.Errno](err)
	if errno != unix.ENOENT && errno != unix.ENOTDIR && errno != unix.ELOOP {
		s.unheld(path, fmt.Errorf("root cannot open it: %w", errno))
	}
}

func (s *scout) unheld(path string, cause error) {
	if !s.reported[cause.Error()] {
		s.reported[cause.Error()] = true
		s.Unheld(fmt.Errorf("files such as those at %s cannot be held (%w)", path, cause))
	}
}

func (s *scout) close() error {
	if s == nil {
		return nil
	}
	err := s.inotify.SetReadDeadline(past)
	<-s.done
	return errors.Join(err, s.inotify.Close())
}
