package snapshot

import (
	"errors"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agentwatch/internal/gitindex"
	"agentwatch/internal/snapshot/userfs"
)

// regenerables tells build output from source that only has such a name.
type regenerables struct {
	user  userfs.User
	named func(dirName string) bool
	repos map[string]*repository // by the top of the work tree
}

// repository is what a git index said.
type repository struct {
	inode   uint64
	changed unix.Timespec
	tracked map[string]bool // directories with a regenerable name and a tracked file
}

// suspect reports whether dir has the name of something regenerable. In .git, such a name is a branch's.
func (r *regenerables) suspect(dir string) bool {
	return r.named(filepath.Base(dir)) && !strings.Contains(dir, "/.git/")
}

// is reports whether dir can be done without. In doubt, it cannot.
func (r *regenerables) is(dir string) bool {
	if !r.suspect(dir) {
		return false
	}
	for top := dir; ; top = parent(top) {
		repo, err := r.load(top)
		if err == nil {
			return top != dir && !repo.tracked[dir]
		}
		if !userfs.Missing(err) && !errors.Is(err, unix.EACCES) {
			return false
		}
		if top == "/" {
			return true
		}
	}
}

func (r *regenerables) load(top string) (*repository, error) {
	file, stat, err := r.user.Open(filepath.Join(r.gitDir(top), "index"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if repo := r.repos[top]; repo != nil && repo.inode == stat.Ino && repo.changed == stat.Ctim {
		return repo, nil
	}
	repo := &repository{stat.Ino, stat.Ctim, map[string]bool{}}
	previous := ""
	_, err = gitindex.Read(file, func(entry gitindex.Entry) {
		dir := filepath.Dir(string(entry.Path))
		if dir == previous {
			return
		}
		for previous = dir; dir != "." && dir != "/"; dir = filepath.Dir(dir) {
			if r.named(filepath.Base(dir)) {
				repo.tracked[filepath.Join(top, dir)] = true
			}
		}
	})
	if err != nil {
		return nil, err
	}
	r.repos[top] = repo
	return repo, nil
}

// gitDir follows the .git file of a linked work tree or a submodule.
func (r *regenerables) gitDir(top string) string {
	dotGit := filepath.Join(top, ".git")
	file, _, err := r.user.Open(dotGit)
	if err != nil {
		return dotGit
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, unix.PathMax))
	dir := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(top, dir)
	}
	return r.user.Resolve(dir)
}
