// Package evidence tells build output from source that only has such a name, by
// what is on the disk. It reads with the watched user's rights, and never runs git.
package evidence

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
	"agentwatch/rules"
)

// Gather returns places.Evidence. It reads the index of each workspace and of its
// submodules. If one cannot be read, it returns the rest along with the error.
func Gather(user userfs.User, places rules.Places) (rules.Evidence, error) {
	var found rules.Evidence
	var errs []error
	for _, dir := range places.Workspaces {
		if isGitDir(user, dir) {
			found.GitDirs = append(found.GitDirs, dir)
			continue
		}
		// The rules know a workspace by the name given, which may have a link in it.
		actual := user.Resolve(dir)
		worked, err := dirsWithWork(user, workspace.Find(actual, user.Resolve(places.Home)))
		errs = append(errs, err)
		for _, each := range worked {
			rel, inside := strings.CutPrefix(each, actual+"/")
			if inside && rules.NamedLikeOutput(rel) {
				found.SourceDirs = append(found.SourceDirs, filepath.Join(dir, rel))
			}
		}
	}
	slices.Sort(found.SourceDirs)
	return found, errors.Join(errs...)
}

// dirsWithWork returns the directories in which a work tree or its submodules track more than placeholders.
func dirsWithWork(user userfs.User, top workspace.Workspace) (dirs []string, err error) {
	seen := map[string]bool{}
	for trees := []workspace.Workspace{top}; len(trees) > 0; trees = trees[1:] {
		tree := trees[0]
		if tree.GitDir == "" || seen[tree.GitDir] {
			continue
		}
		seen[tree.GitDir] = true
		tracked, readErr := readTracked(user, tree)
		if readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		for dir := range tracked.withWork {
			dirs = append(dirs, filepath.Join(tree.Root, dir))
		}
		for dir := range tracked.submodules {
			root := user.Resolve(filepath.Join(tree.Root, dir))
			trees = append(trees, workspace.Find(root, tree.Root))
		}
	}
	return dirs, err
}

// isGitDir looks for what git does.
func isGitDir(user userfs.User, dir string) bool {
	has := func(name string) bool { return holdsAny(user, dir, name) }
	return has("HEAD") && has("objects") && has("refs") && !has(".git")
}

// holdsAny reports whether dir has an entry with one of these names.
func holdsAny(user userfs.User, dir string, names ...string) bool {
	opened, err := user.OpenDir(dir)
	if err != nil {
		return false
	}
	defer opened.Close()
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := opened.Stat(name)
		return err == nil
	})
}
