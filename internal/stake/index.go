package stake

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentwatch/internal/gitindex"
	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
)

// maxCompared is the size of the largest file that is read to see whether it has changed.
const maxCompared = 1 << 20

// An index is what git has staged in one work tree.
type index struct {
	entries []gitindex.Entry // sorted, with absolute paths
}

// readIndex returns the wanted part of a work tree's index, or nil if there is no telling.
func readIndex(tree workspace.Workspace, wanted func(path string) bool) *index {
	var top unix.Stat_t
	if tree.GitDir == "" || unix.Stat(tree.Root, &top) != nil {
		return nil
	}
	// With root's rights, a forged .git file could show another user's repository.
	owner := userfs.User{UID: int(top.Uid), GID: int(top.Gid)}
	var entries []gitindex.Entry
	err := gitindex.ReadWorkspace(owner, tree, func(entry gitindex.Entry) {
		entry.Path = tree.Root + "/" + entry.Path
		if wanted(entry.Path) {
			entries = append(entries, entry)
		}
	})
	if err != nil {
		return nil
	}
	return &index{entries}
}

func (x *index) search(path string) (i int, found bool) {
	return slices.BinarySearchFunc(x.entries, path, func(e gitindex.Entry, path string) int {
		return strings.Compare(e.Path, path)
	})
}

func (x *index) tracksUnder(dir string) bool {
	i, _ := x.search(dir + "/")
	return i < len(x.entries) && strings.HasPrefix(x.entries[i].Path, dir+"/")
}

// status returns that of a name in dir. The index may be nil.
func (x *index) status(dir *userfs.Dir, name string, stat unix.Stat_t) status {
	path := filepath.Join(dir.Path, name)
	if x == nil || strings.Contains(path+"/", "/.git/") {
		return unknown
	}
	i, tracked := x.search(path)
	if !tracked {
		return untracked
	}
	entry := x.entries[i]
	sameSize := entry.Size == uint32(stat.Size)
	sameSecond := uint32(entry.Modified.Unix()) == uint32(stat.Mtim.Sec)
	sameTime := sameSecond && int64(entry.Modified.Nanosecond()) == stat.Mtim.Nsec
	// Git records a size of zero for a file that it means to look at again.
	mayBeSame := sameSize || entry.Size == 0
	untouched := sameSize && sameTime
	if untouched || (mayBeSame && holds(dir, name, entry)) {
		return staged
	}
	return changed
}

// holds reports whether a file has the contents that were staged, as one that was only touched does.
func holds(dir *userfs.Dir, name string, entry gitindex.Entry) bool {
	file, stat, err := dir.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	if stat.Size > maxCompared {
		return false
	}
	object := entry.Hash.New()
	fmt.Fprintf(object, "blob %d\x00", stat.Size)
	_, err = io.CopyN(object, file, stat.Size)
	return err == nil && string(object.Sum(nil)) == entry.Object
}
