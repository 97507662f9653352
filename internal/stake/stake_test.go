package stake

import (
	"os/exec"
	"testing"
)

func TestDescribe(t *testing.T) {
	dir := t.TempDir()
	setup := exec.Command("sh", "-ec", `
		mkdir -p repo/src plain; touch plain/a; cd repo; touch src/a src/b src/c other
		git init -q; git add .; echo more >>src/a; touch src/new
		mkdir -p ../outer/linked; cd ../outer; touch a linked/.git linked/b; git init -q; git add a`)
	setup.Dir = dir
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for path, want := range map[string]string{
		"/repo/src":   "4 files, 1 with uncommitted changes, 1 not in git",
		"/repo/other": "1 file",
		"/plain":      "1 file",
		"/missing":    "",
	} {
		if got := Describe([]string{dir + path}, All); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if got := Describe([]string{dir + "/outer/linked"}, Changed); got != "2 files" {
		t.Errorf("a linked work tree: got %q", got)
	}
	for scope, want := range map[Scope]string{
		Changed:             "at least 1 file with uncommitted changes",
		Untracked:           "up to 1 file not in git",
		Changed | Untracked: "at least 1 file with uncommitted changes, 1 not in git",
	} {
		if got := Describe([]string{dir + "/repo"}, scope); got != want {
			t.Errorf("scope %b: got %q, want %q", scope, got, want)
		}
	}
}
