package snapshot_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"agentwatch/internal/snapshot"
	"agentwatch/internal/snapshot/undo"
)

// A few names make collisions, replacements and nesting common.
var (
	somePath = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3),
		func(names []string) string { return strings.Join(names, "/") })
	someText = rapid.SampledFrom([]string{"", "one", "two", "three"})
)

// mutate makes one random system call, and returns what the monitor would report of it.
func (w *world) mutate(t *rapid.T) []snapshot.Change {
	name := somePath.Draw(t, "path")
	path := w.path(name)
	info, missing := os.Lstat(path)
	isLink := missing == nil && info.Mode().Type() == fs.ModeSymlink
	var c snapshot.Change
	var err error
	switch op := rapid.SampledFrom([]string{"write", "append", "delete", "mkdir", "rename", "symlink", "chmod"}).Draw(t, "op"); op {
	case "write", "append":
		c = change(snapshot.Write, name)
		if missing != nil {
			c.Op = snapshot.Create
		}
		how := map[string]int{"write": os.O_TRUNC, "append": os.O_APPEND}[op]
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW|how, 0o644); err == nil {
			c.Time = time.Now()
			_, err = file.WriteString(someText.Draw(t, "text"))
			must(t, errors.Join(err, file.Close()))
		}
	case "delete":
		c, err = change(snapshot.Delete, name), os.Remove(path)
	case "mkdir":
		c, err = change(snapshot.Mkdir, name), os.Mkdir(path, 0o755)
	case "rename":
		c = rename(name, somePath.Draw(t, "to"))
		err = unix.Rename(path, w.path(c.Path))
	case "symlink":
		c, err = change(snapshot.Symlink, name), os.Symlink("/nowhere/"+someText.Draw(t, "target"), path)
	case "chmod":
		if isLink {
			return nil
		}
		c, err = change(snapshot.Chmod, name), os.Chmod(path, rapid.SampledFrom([]fs.FileMode{0o700, 0o750, 0o755}).Draw(t, "mode"))
	}
	if err != nil {
		return nil
	}
	if c.Time.IsZero() {
		c.Time = time.Now()
	}
	return []snapshot.Change{c}
}

// randomCommand sometimes lets the recorder look in the middle of the command.
func (w *world) randomCommand(t *rapid.T) {
	action := w.start("random")
	for range rapid.IntRange(1, 12).Draw(t, "calls") {
		func() {
			w.reporting.Lock()
			defer w.reporting.Unlock()
			for _, c := range w.mutate(t) {
				w.report(action, c.Time, c)
			}
		}()
		switch rapid.IntRange(0, 9).Draw(t, "pause") {
		case 8:
			w.checkpoint()
		case 9:
			w.recorder.Keep(nil, func() {}) // a checkpoint that races with the next calls
		}
	}
	w.recorder.Finished(action)
	w.checkpoint()
}

func randomWorld(t *rapid.T) *world {
	w := newWorld(t, "")
	w.options.UID, w.options.GID = os.Getuid(), os.Getgid()
	must(t, os.MkdirAll(w.path("a/a"), 0o755))
	must(t, os.MkdirAll(w.path("b"), 0o755))
	for _, name := range []string{"a/a/a", "a/b", "b/c", "c"} {
		must(t, os.WriteFile(w.path(name), []byte(name), 0o644))
	}
	return w.begin()
}

// check runs a property with a fixed seed, unless flags say otherwise.
func check(t *testing.T, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, f.Value.Set(value))
		}
	}
	rapid.Check(t, property)
}

// timeless blanks the times of directories, which are not undone for their own sake.
func timeless(w *world, want map[string]file) map[string]file {
	got := w.tree()
	for path, f := range want {
		if f.Mode.IsDir() {
			f.ModTime = got[path].ModTime
			want[path] = f
		}
	}
	return want
}

func TestAnyCommandsAreUndoneExactly(t *testing.T) {
	check(t, func(t *rapid.T) {
		w := randomWorld(t)
		var trees []map[string]file // before each entry
		for range rapid.IntRange(1, 5).Draw(t, "commands") {
			before := w.tree()
			w.randomCommand(t)
			if _, history := w.history(); len(history.Entries) > len(trees) {
				trees = append(trees, before)
			}
		}
		if rapid.Bool().Draw(t, "ended") {
			w.end()
		}
		for range rapid.IntRange(0, len(trees)).Draw(t, "single undos") {
			w.undo(latest)
			w.expect(timeless(w, trees[len(trees)-1]))
			trees = trees[:len(trees)-1]
		}
		if len(trees) > 0 {
			before := w.tree()
			out := w.undo(all)
			w.expect(timeless(w, trees[0]))
			if strings.Contains(out, "take this back") {
				w.undo(nth(-1))
				w.expect(timeless(w, before))
			}
		}
	})
}

func TestAPersonsWorkIsNeverLost(t *testing.T) {
	check(t, func(t *rapid.T) {
		w := randomWorld(t)
		w.randomCommand(t)
		for range rapid.IntRange(1, 8).Draw(t, "edits before") {
			w.mutate(t)
		}
		before := w.tree()
		_, earlier := w.history()
		w.randomCommand(t)
		if _, history := w.history(); len(history.Entries) > len(earlier.Entries) {
			w.undo(latest)
		}
		w.expect(timeless(w, before))

		mine := somePath.Draw(t, "mine")
		if os.MkdirAll(filepath.Dir(w.path(mine)), 0o755) != nil || os.WriteFile(w.path(mine), []byte("mine"), 0o644) != nil {
			return
		}
		if out, err := w.try(all); !errors.Is(err, undo.ErrNothing) {
			t.Log(out)
		}
		w.holds(map[string]string{mine: "mine"})
	})
}
