package snapshot

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestStampsNoticeEveryPathThatAppears(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	paths := []string{home + "/.netrc", home + "/.config/gh/hosts.yml", home + "/.npmrc"}
	s := newStamps()
	expect := func(when string, want ...string) {
		t.Helper()
		if got := s.changed(paths); !slices.Equal(got, want) {
			t.Errorf("%s: changed %q, want %q", when, got, want)
		}
	}
	create := func(path string) {
		t.Helper()
		if err := os.MkdirAll(parent(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	expect("at first")
	create(paths[0])
	expect("within a tick of the directory's making", paths[0])
	time.Sleep(clockGrain)
	expect("once the directory is still")
	create(paths[1])
	expect("below a new directory", paths[1])
	create(paths[2])
	expect("in a directory that was still", paths[2])
}
