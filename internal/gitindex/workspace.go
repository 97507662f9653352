package gitindex

import (
	"errors"

	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
)

var errNoRepository = errors.New("not in a git repository")

// ReadWorkspace is ReadIn for the work tree that workspace.Find gave. It opens
// only regular files, with the user's rights, and follows no symbolic link.
func ReadWorkspace(user userfs.User, w workspace.Workspace, visit func(Entry)) error {
	if w.GitDir == "" {
		return errNoRepository
	}
	gitDir, err := user.OpenDir(w.GitDir)
	if err != nil {
		return err
	}
	defer gitDir.Close()
	_, err = ReadIn(gitDir, visit)
	return err
}
