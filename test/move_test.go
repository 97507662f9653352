//go:build kernel

package test

import (
	"os"
	"strings"
	"testing"
)

// elsewhere makes a directory of the user's on another file system, with these files in it.
func (w *world) elsewhere(names ...string) string {
	w.t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "aw")
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, os.RemoveAll(dir)) })
	must(w.t, os.Chown(dir, userID, userID))
	for _, name := range names {
		const script = `mkdir -p "$(dirname "$1")"; echo "only copy of $2" >"$1"; touch -d yesterday "$1"`
		finish(w.asUser("sh", "-ec", script, "sh", dir+"/"+name, name)).expect(w.t, 0)
	}
	return dir
}

func TestUndoKeepsWhatWasMovedInFromAnotherFileSystem(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	const python = "python3 -I -S -c "
	for name, c := range map[string]struct{ files, lines, removed string }{
		"mv":               {"a", "echo x >new; mv $FAR/a .; echo x >newer", "new newer"},
		"mv to a new name": {"a", "echo x >new; mv $FAR/a b; echo x >newer", "new newer"},
		"over a file":      {"a", "mv $FAR/a README", ""},
		"a directory":      {"d/a d/e/a d/e/b", "mv $FAR/d moved; echo x >new", "new"},
		"renamed after":    {"d/a b", "mv $FAR/d d; mv d e; mv $FAR/b c; mv c f", ""},
		"by way of /tmp":   {"a", "mv $FAR/a $HOME/../tmp/b; mv $HOME/../tmp/b c", ""},
		"cp and rm":        {"a b", "cp $FAR/a x; cp $FAR/b y; cmp $FAR/a x && rm $FAR/a $FAR/b", ""},
		"cat":              {"a b", "cat $FAR/a >x; cat $FAR/b >y; rm $FAR/*", ""},
		"tar":              {"d/a d/b", "tar -C $FAR -c d | tar -x; rm -r $FAR/d", ""},
		"two commands":     {"a", "cp $FAR/a x\ncat $FAR/a; rm $FAR/a", ""},
		"shutil":           {"d/a b", python + `"import shutil; shutil.move('$FAR/d', 'e'); shutil.move('$FAR/b', 'c')"`, ""},
		"read, then write": {"a b", python + `"import os; t = [open('$FAR/' + n).read() for n in 'ab']; open('x', 'w').write(t[0]); open('y', 'w').write(t[1]); os.remove('$FAR/a'); os.remove('$FAR/b')"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.fill("../../tmp", 1)
			far := w.elsewhere(strings.Fields(c.files)...)
			a := w.startAgent()
			s := w.attach(a, "--mode", "guard")
			for line := range strings.Lines(strings.ReplaceAll(c.lines, "$FAR", far)) {
				a.shell(line).expect(t, 0)
			}
			s.stop()
			for _, args := range []string{"undo --yes", "undo --all --yes"} {
				undone := finish(w.agentwatch(strings.Fields(args)...))
				for _, file := range strings.Fields(c.files) {
					if finish(w.command("grep", "-rqx", "only copy of "+file, w.proj, far)).Status != 0 {
						t.Fatalf("%s is in neither place after %s:\n%s", file, args, undone.Output)
					}
				}
			}
			equal(t, "the project's own file", w.read("README"), "a project\n")
			for _, file := range strings.Fields(c.removed) {
				equal(t, file, w.read(file), "")
			}
		})
	}
}

func TestUndoRemovesWhatIsNoOnlyCopy(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for _, line := range []string{
		"cp $FAR/d/a new",
		"echo x >$FAR/own; mv $FAR/own new",
		"echo x >new; rm -r $FAR/d",
	} {
		w := newWorld(t)
		far := w.elsewhere("d/a")
		a := w.startAgent()
		s := w.attach(a, "--mode", "guard")
		a.shell(strings.ReplaceAll(line, "$FAR", far)).expect(t, 0)
		s.stop()
		finish(w.agentwatch("undo", "--yes")).expect(t, 0, "remove   new\n")
	}
}
