package snapshot_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/snapshot/undo"
	"agentwatch/internal/snapshot/userfs"
)

// The archive holds a store that the first release wrote, and its project before
// and after. It is never to be regenerated: every later build must read it.
const (
	v1Archive = "testdata/v1-store.tar.gz"
	v1Project = "/home/dev/proj"
	v1Session = "3a5d624b"
)

// v1World returns the project as the session left it, and its files as the session found them.
func v1World(t *testing.T) (*world, map[string]file) {
	w := newWorld(t, "")
	unpack := func(part, dir string, flags ...string) {
		must(t, os.RemoveAll(dir))
		must(t, os.Mkdir(dir, 0o755))
		flags = append(flags, "-xpf", v1Archive, "--xattrs", "--no-same-owner", "--strip-components=1", "-C", dir, part)
		must(t, exec.Command("tar", flags...).Run())
	}
	unpackProject := func(part string) {
		unpack(part, w.ws)
		must(t, exec.Command("chown", "-Rh", fmt.Sprintf("%d:%d", w.options.UID, w.options.GID), w.ws).Run())
	}
	unpack("store", w.options.Dir, "--touch") // or it would have expired
	unpackProject("before")
	before := w.tree()
	unpackProject("after")
	return w, before
}

// v1Entries chooses the sample's session, as if its project and user were this world's.
func (w *world) v1Entries(history *undo.History) ([]*undo.Entry, error) {
	entries, err := history.Find(v1Session)
	if err != nil {
		return nil, err
	}
	session := entries[0].Session
	session.User = userfs.User{UID: w.options.UID, GID: w.options.GID}
	session.Workspaces = []store.Text{store.Text(w.ws)}
	for _, span := range session.Spans {
		span.Path = store.Text(strings.Replace(string(span.Path), v1Project, w.ws, 1))
		for _, state := range []*store.State{&span.Before, span.After} {
			if state.Exists() {
				state.UID, state.GID = uint32(w.options.UID), uint32(w.options.GID)
			}
		}
	}
	return entries, nil
}

func TestAVersion1StoreOpensWhole(t *testing.T) {
	w, _ := v1World(t)
	if _, history := w.history(); len(history.Problems) > 0 || len(history.Entries) != 5 {
		t.Errorf("%d entries, and these problems: %v", len(history.Entries), history.Problems)
	}
	contains(t, w.list(), "echo more >> table", `deleted  caf\xe9`, "/bin/rm kept  [undone]", "undo of "+v1Session+"-4")
}

func TestUndoRestoresFromAVersion1Store(t *testing.T) {
	w, before := v1World(t)
	contains(t, before["run.sh"].Xattrs, "user.note")
	w.undo(w.v1Entries)
	w.expect(timeless(w, before))
}

func TestANewSessionLeavesAVersion1StoreWhole(t *testing.T) {
	w, before := v1World(t)
	must(t, os.Remove(w.options.Dir+"/snapshots/swept")) // so that a sweep is due
	w.begin().end()
	w.undo(w.v1Entries)
	w.expect(timeless(w, before))
}
