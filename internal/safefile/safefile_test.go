package safefile

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const stranger = 54321

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replace(path, text string) error {
	return Update(path, func(t *Target) error { return t.Replace([]byte(text)) })
}

func content(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestHostileFilesAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		plant func(path string) error
		want  string
	}{
		"pipe":      {func(p string) error { return syscall.Mkfifo(p, 0o644) }, "not a regular file"},
		"directory": {func(p string) error { return os.Mkdir(p, 0o755) }, "not a regular file"},
		"device":    {func(p string) error { return os.Symlink("/dev/zero", p) }, "not a regular file"},
		"loop":      {func(p string) error { return os.Symlink(p, p) }, "too many levels"},
		"huge": {func(p string) error {
			must(t, os.WriteFile(p, nil, 0o644))
			return os.Truncate(p, 1<<36)
		}, "larger than the limit"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		must(t, test.plant(path))
		_, readErr := Read(path)
		for _, err := range []error{readErr, replace(path, "x")} {
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%s: got %v, want %q", name, err, test.want)
			}
		}
	}
}

// Only root can be tricked, and only root can make another user's link.
func TestALinkIsFollowedOnlyForItsMaker(t *testing.T) {
	dir := t.TempDir()
	victim := filepath.Join(dir, "real", "file")
	must(t, os.Mkdir(filepath.Dir(victim), 0o755))
	must(t, os.WriteFile(victim, []byte("old"), 0o640))
	must(t, os.Symlink("real/file", dir+"/link"))
	must(t, os.Symlink("real", dir+"/dirlink"))

	must(t, replace(dir+"/link", "new"))
	info, err := os.Stat(victim)
	must(t, err)
	if got := content(t, victim); got != "new" || info.Mode() != 0o640 {
		t.Errorf("through our own link: got %q with mode %v", got, info.Mode())
	}
	if os.Geteuid() != 0 {
		return
	}

	must(t, os.Lchown(dir+"/link", stranger, stranger))
	must(t, os.Lchown(dir+"/dirlink", stranger, stranger))
	for _, path := range []string{"/link", "/dirlink/file", "/dirlink/created"} {
		if _, err := Read(dir + path); err == nil {
			t.Errorf("read %s", path)
		}
		if err := replace(dir+path, "planted"); err == nil || !strings.Contains(err.Error(), "not following") {
			t.Errorf("replacing %s: %v", path, err)
		}
	}
	if entries, _ := os.ReadDir(dir + "/real"); len(entries) != 1 || content(t, victim) != "new" {
		t.Errorf("root's directory was changed: %v", entries)
	}

	must(t, os.Chown(victim, stranger, stranger))
	must(t, replace(dir+"/link", "theirs"))
	if f, err := Read(dir + "/link"); err != nil || f.Owner != stranger || string(f.Data) != "theirs" {
		t.Errorf("a user's link to their own file: got %+v, %v", f, err)
	}
}

func TestChangeableBy(t *testing.T) {
	for name, test := range map[string]struct {
		dir, file os.FileMode
		want      bool
	}{
		"private":            {0o755, 0o644, false},
		"writable file":      {0o755, 0o666, true},
		"group-writable":     {0o755, 0o664, true},
		"writable directory": {0o777, 0o644, true},
		"sticky directory":   {0o777 | os.ModeSticky, 0o644, false},
	} {
		dir := t.TempDir()
		must(t, os.Chmod(filepath.Dir(dir), 0o755))
		must(t, os.WriteFile(dir+"/file", nil, 0o600))
		must(t, os.Chmod(dir+"/file", test.file))
		must(t, os.Chmod(dir, test.dir))
		f, err := Read(dir + "/file")
		must(t, err)
		if got := f.ChangeableBy(stranger); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
		if me := os.Geteuid(); me != 0 && !f.ChangeableBy(me) {
			t.Errorf("%s: its owner cannot change it", name)
		}
	}
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			if err := Update(path, func(t *Target) error { return t.Replace(append(t.Old, 'x')) }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(content(t, path)) != 16 || len(entries) != 1 {
		t.Errorf("got %q among %v", content(t, path), entries)
	}
}

func TestResolve(t *testing.T) {
	dir := Resolve(t.TempDir())
	must(t, os.Mkdir(dir+"/real", 0o755))
	must(t, os.Symlink("real", dir+"/link"))
	must(t, os.Symlink("../link/absent", dir+"/real/dangling"))
	must(t, os.Symlink("loop", dir+"/loop"))
	must(t, os.Symlink("real/deep", dir+"/down"))
	must(t, os.Symlink("down/../secret", dir+"/up"))
	for path, want := range map[string]string{
		"/up":            "/real/secret",
		"/link/new/file": "/real/new/file",
		"/link/dangling": "/real/absent",
		"/loop":          "/loop",
		"/absent":        "/absent",
	} {
		if got := Resolve(dir + path); got != dir+want {
			t.Errorf("Resolve(%s) = %s, want %s", path, got, want)
		}
	}
}
