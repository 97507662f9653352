package stake

import (
	"os/exec"
	"testing"
)

func TestDescribe(t *testing.T) {
	dir := t.TempDir()
	setup := exec.Command("sh", "-ec", `
		mkdir -p repo/src plain; touch plain/a; cd repo; touch src/a src/b src/c other
		git init -q; git add .; echo more >>src/a; touch src/new`)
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
		if got := Describe([]string{dir + path}); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
