package evidence

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"agentwatch/internal/snapshot/userfs"
	"agentwatch/rules"
)

// inHome runs a script in the project of a new home directory. Its function
// put makes files, and commit commits them whether or not they are ignored.
func inHome(t *testing.T, script string) (home string) {
	t.Helper()
	home = userfs.User{}.Resolve(t.TempDir())
	cmd := exec.Command("sh", "-ec", `
		put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" > "$f"; done; }
		commit() { put "$@"; git add -f "$@"; git commit -qm more; }
		submodule() { git -c protocol.file.allow=always submodule -q add "$@"; }
		mkdir proj; cd proj; `+script)
	cmd.Dir = home
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return home
}

const (
	files = "commit build/make.sh a/dist/b/c.js bin/run src/a.c tmp/.keep; put dist/a.js node_modules/a/b.js; printf 'build\ndist\n' > .gitignore;"
	// elsewhere makes a repository beside the project.
	elsewhere = "git init -q ../main; cd ../main;" + files + "git add .gitignore; git commit -qm ignore;"
	output    = "cd ../proj; put dist/a.js node_modules/a/b.js;"
)

func TestEveryKindOfWorkTree(t *testing.T) {
	for name, test := range map[string]struct{ script, top string }{
		"plain":       {"git init -q;" + files, ""},
		"SHA-256":     {"git init -q --object-format=sha256;" + files, ""},
		"split index": {"git init -q;" + files + "git update-index --split-index", ""},
		"linked":      {elsewhere + "git worktree add -q ../proj;" + output, ""},
		"of bare":     {elsewhere + "git clone -q --bare . ../store; git -C ../store worktree add -q ../proj;" + output, ""},
		"submodule":   {elsewhere + "cd ../proj; git init -q; submodule ../main sub; cd sub; put dist/a.js node_modules/a/b.js", "/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			home := inHome(t, test.script)
			top := home + "/proj" + test.top
			got, err := Gather(userfs.User{}, rules.Places{Home: home, Workspaces: []string{home + "/proj"}})
			if want := []string{top + "/a/dist", top + "/bin", top + "/build"}; err != nil || !slices.Equal(got.SourceDirs, want) {
				t.Errorf("got %q, %v; want %q", got.SourceDirs, err, want)
			}
			prover := NewProver(userfs.User{}, home)
			for dir, want := range map[string]bool{"/build": false, "/a/dist": false, "/dist": true, "/node_modules": true} {
				if prover.Regenerable(top+dir) != want {
					t.Errorf("%s: want regenerable to be %t", dir, want)
				}
			}
		})
	}
}

func TestGather(t *testing.T) {
	home := inHome(t, elsewhere+"git clone -q --bare . ../store; ln -s main ../link; cd ../proj; git init -q; mkfifo .git/index")
	in := func(dirs string) (paths []string) {
		for dir := range strings.FieldsSeq(dirs) {
			paths = append(paths, home+"/"+dir)
		}
		return paths
	}
	got, err := Gather(userfs.User{}, rules.Places{Home: home, Workspaces: in("proj link/a store missing")})
	if err == nil {
		t.Error("a pipe passed for an index")
	}
	if !slices.Equal(got.SourceDirs, in("link/a/dist")) || !slices.Equal(got.GitDirs, in("store")) {
		t.Errorf("got %q", got)
	}
}

func TestProof(t *testing.T) {
	const repo, ignored = "git init -q; commit a; put build/a;", "git init -q; commit a; put build/a; echo build > .gitignore;"
	for _, test := range []struct {
		script, dir string
		want        bool
	}{
		{"put build/a", "build", false},
		{"put build/a; echo build > .gitignore", "build", false},
		{"put target/CACHEDIR.TAG", "target", true},
		{"put .venv/pyvenv.cfg", ".venv", true},
		{"put .venv/notes", ".venv", false},
		{"put build/CMakeCache.txt build/CMakeLists.txt", "build", false},
		{"put node_modules/a", "node_modules", true},
		{repo, "build", false},
		{ignored, "build", true},
		{"git init -q; put build/a; echo build > .gitignore", "build", true},
		{repo + "echo build >> .git/info/exclude", "build", true},
		{repo + "echo '*' > build/.gitignore", "build", true},
		{ignored + "put a2/build/a; echo '!build' > a2/.gitignore", "a2/build", false},
		{repo + "put internal/cache/a.go; echo cache/ > .gitignore", "internal/cache", false},
		{repo + "put drafts/build/a; echo drafts > .gitignore", "drafts/build", false},
		{repo + "commit build/CACHEDIR.TAG", "build", false},
		{repo + "commit node_modules/a", "node_modules", false},
		{ignored + "git init -q build", "build", false},
		{ignored + "commit b/build/a; git sparse-checkout set --sparse-index c; put b/build/mine", "b/build", false},
		{ignored + "rm .git/index; mkfifo .git/index", "build", false},
		{ignored + "mv .git/index i; ln -s ../i .git/index", "build", false},
		{ignored + "truncate -s -1 .git/index", "build", false},
		{repo + "mkfifo .gitignore", "build", false},
		{"put node_modules/a; mkfifo .git", "node_modules", false},
		{"git init -q ..; echo '*' > ../.gitignore; put build/a", "build", false},
		{repo + "git branch node_modules/fix; git clone -q --bare . store; git -C store branch node_modules/a", "store/refs/heads/node_modules", false},
	} {
		home := inHome(t, test.script)
		if NewProver(userfs.User{}, home).Regenerable(home+"/proj/"+test.dir) != test.want {
			t.Errorf("after %s: want %s being regenerable to be %t", test.script, test.dir, test.want)
		}
	}
}
