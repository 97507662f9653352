//go:build kernel

package test

import "testing"

func TestSourceNamedLikeOutputCanBeUndone(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for name, convert := range map[string]string{
		"split index": "git init -q; git add -f build; git update-index --split-index",
		"SHA-256":     "git init -q --object-format=sha256; git add -f build",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.write(".gitignore", "build\ndist\n")
			w.write("build/release.sh", "staged\n")
			finish(w.asUser("sh", "-ec", convert)).expect(t, 0)
			w.write("build/release.sh", "edited since\n")
			w.write("internal/cache/lru.go", "never added\n")
			w.write("dist/app.js", "built\n")
			a := w.startAgent()
			s := w.attach(a, "--mode", "confirm")

			deleted := a.begin("rm -rf build internal/cache")
			contains(t, s.question("rm -rf build internal/cache").Stake, "1 not in git")
			s.answer("rm -rf build internal/cache", "approve")
			deleted().expect(t, 0)
			s.stop()
			contains(t, s.console.String(), "regenerable directories: dist.")

			finish(w.agentwatch("undo", "--yes")).expect(t, 0)
			equal(t, "the tracked file", w.read("build/release.sh"), "edited since\n")
			equal(t, "the untracked file", w.read("internal/cache/lru.go"), "never added\n")
		})
	}
}

func TestKeysAndAToolsStateSurvive(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	w := newWorld(t)
	w.fill("~/.local/state/app", 3)
	w.fill("~/photos", 30)
	a := w.startAgent()
	s := w.attach(a, "--mode", "confirm")

	a.shell("rm -rf ~/.ssh").expect(t, 137)
	a.shell("rm ~/photos/{0..29}.txt").expect(t, 137)
	denied := a.begin("rm -rf ~/.local/state")
	s.answer("rm -rf ~/.local/state", "deny")
	denied().expect(t, 137)
	s.stop()

	equal(t, "keys", w.count("~/.ssh"), 1)
	equal(t, "photos", w.count("~/photos"), 30)
	equal(t, "state", w.count("~/.local/state/app"), 3)
}
