package snapshot

import (
	"errors"
	"io/fs"
	"time"

	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/snapshot/userfs"
)

// NoteNoCopies records that a session runs without snapshots, so that undo does
// not take an older one for its project's newest. It makes no store, since
// without one there is no older session to take.
func NoteNoCopies(options Options) error {
	options.setDefaults()
	snapshots, err := store.Open(options.Dir, options.Limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer snapshots.Close()
	defer snapshots.Hold()()

	header := store.Header{
		Started:    time.Now(),
		User:       userfs.User{UID: options.UID, GID: options.GID},
		Invoker:    options.Invoker,
		Home:       store.Text(options.Home),
		Workspaces: store.Texts(options.Workspaces),
		NoCopies:   true,
	}
	journal, err := snapshots.NewJournal(options.Session, header)
	if err != nil {
		return err
	}
	journal.End()
	return journal.Close()
}
