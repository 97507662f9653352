package gitindex

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

func read(t *testing.T, dir string) (data []byte, paths string, fingerprint uint64) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, ".git/index"))
	if err != nil {
		t.Fatal(err)
	}
	fingerprint, err = Read(bytes.NewReader(data), func(e Entry) { paths += string(e.Path) + "\n" })
	if err != nil {
		t.Fatal(err)
	}
	return data, paths, fingerprint
}

func TestAgreesWithGit(t *testing.T) {
	for name, convert := range map[string]string{
		"version 2": "git add later",
		"version 3": "git add --intent-to-add later",
		"version 4": "git add --intent-to-add later; git update-index --index-version 4",
	} {
		t.Run(name, func(t *testing.T) {
			dir, long := t.TempDir(), strings.Repeat("long", 50)
			sh(t, dir, "git init -q; mkdir "+long+"; touch a ab abc abcd abcde abcdef abcdefg abcdefgh z "+long+"/f; git add .; touch later; "+convert)
			data, paths, first := read(t, dir)
			if want := sh(t, dir, "git ls-files"); paths != want {
				t.Errorf("got\n%swant\n%s", paths, want)
			}

			sh(t, dir, "touch -d 2001-01-01 a; git status")
			if refreshed, _, second := read(t, dir); bytes.Equal(refreshed, data) || second != first {
				t.Error("a refresh must change the bytes and not the fingerprint")
			}
			sh(t, dir, "echo new > a; git add a")
			if _, _, third := read(t, dir); third == first {
				t.Error("staging a change left the fingerprint as it was")
			}

			for cut := range len(data) / 2 {
				if _, err := Read(bytes.NewReader(data[:cut]), func(Entry) {}); err == nil {
					t.Fatalf("the first %d bytes passed for an index", cut)
				}
			}
		})
	}
}

func TestRefusesASHA256Index(t *testing.T) {
	dir := t.TempDir()
	index := sh(t, dir, "git init -q --object-format=sha256; touch a b; git add .; cat .git/index")
	if _, err := Read(strings.NewReader(index), func(Entry) {}); err == nil {
		t.Error("it was read as SHA-1")
	}
}
