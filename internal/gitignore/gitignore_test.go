package gitignore

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// With one pattern file and no ignored parent, a directory is hidden just when git would add nothing from it.
func TestAgreesWithGit(t *testing.T) {
	dirs := []string{"build", "a/build", "a/b/build", "x.egg-info", "{dist,out}", "dist"}
	top := t.TempDir()
	sh := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = top, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	sh("git init -q")
	for _, dir := range dirs {
		sh("mkdir -p '" + dir + "/sub'; cd '" + dir + "'; touch keep.sh a.o sub/b")
	}
	for _, text := range []string{
		"", "build", "build/", "/build", "/build/", "a/build", "**/build", "a/**/build/", "*/build", "bui?d", "[bB]uild/", "build  ",
		"build\r\ndist\r\n", "#build", "*.egg-info/", "{dist,out}", "build\n!a/build", "!build\nbuild", "build/\n!build/keep.sh",
		"build/*", "build/**", "**/build/*", "build/*/", "build/*.o", "build/?", "*.o", "build/*\n!build/keep.sh", "build/**\n!*.sh",
		"*\n!*/\n!*.sh", "build[", "uild",
	} {
		if err := os.WriteFile(top+"/.gitignore", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		added := "\n" + sh("git ls-files --others --exclude-standard")
		for _, dir := range dirs {
			want := !strings.Contains(added, "\n"+dir+"/")
			if got := Parse(top, text).Hide(top + "/" + dir); got != want {
				t.Errorf("%q hides %s: got %t, want %t", text, dir, got, want)
			}
		}
	}
}
