package realpath

import (
	"os"
	"path/filepath"
	"testing"

	"agentwatch/bpf"
)

func TestResolve(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir+"/a/b", 0o755); err != nil {
		t.Fatal(err)
	}
	for link, text := range map[string]string{"deep": "a/b", "absolute": dir + "/a", "loop": "loop", "rooted": "/a"} {
		if err := os.Symlink(text, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	r, err := NewResolver()
	if err != nil {
		t.Fatal(err)
	}
	r.Linked(dir+"/made", "a")
	r.Moved(dir+"/made", dir+"/gone")
	r.Forget()
	cwd, _ := os.Readlink("/proc/self/cwd")

	for _, c := range []struct {
		place  bpf.Place
		follow bool
		want   string
	}{
		{bpf.Place{}, false, "/"},
		{bpf.Place{Dir: dir, Name: "./a//b/../missing/"}, true, dir + "/a/missing"},
		{bpf.Place{Dir: dir, Name: "deep/../x"}, false, dir + "/a/x"},
		{bpf.Place{Dir: dir, Name: "deep"}, false, dir + "/deep"},
		{bpf.Place{Dir: dir, Name: "deep"}, true, dir + "/a/b"},
		{bpf.Place{Dir: dir, Name: "absolute/x"}, false, dir + "/a/x"},
		{bpf.Place{Dir: dir, Name: "loop/x"}, false, dir + "/loop/x"},
		{bpf.Place{Dir: dir, Name: "gone/x"}, false, dir + "/a/x"},
		{bpf.Place{Dir: dir, Name: "/../rooted/x"}, false, dir + "/a/x"}, // in a chroot
		{bpf.Place{Name: "/proc/self/cwd/x"}, false, cwd + "/x"},
		{bpf.Place{Dir: "/end", Name: "x", Cut: true}, false, "/…/end/x"},
		{bpf.Place{Dir: "/memfd:code", Pathless: true}, false, "memfd:code"},
		{bpf.Place{Dir: "/", Pathless: true}, false, "pipe"},
	} {
		if got := r.Resolve(&c.place, os.Getpid(), c.follow); got != c.want {
			t.Errorf("%+v, follow %t: got %s, want %s", c.place, c.follow, got, c.want)
		}
	}
}

func TestBindMountsAreSeenThrough(t *testing.T) {
	own := mountTable{{"8:1", "/", "/"}, {"8:2", "/@home", "/home"}, {"8:1", "/srv", "/mnt/srv"}}
	sandbox := mountTable{{"0:50", "/", "/"}, {"8:2", "/@home/dev/.ssh", "/work"}, {"8:1", "/srv", "/mnt/srv"}, {"8:1", "/srv", "/data"}}
	for seen, want := range map[string]string{
		"/work/key":  "/home/dev/.ssh/key",
		"/workshop":  "/workshop",
		"/mnt/srv/x": "/mnt/srv/x",
		"/data/x":    "/srv/x",
	} {
		device, inside := sandbox.inside(seen)
		if got := own.locate(device, inside, seen); got != want {
			t.Errorf("%s: got %s, want %s", seen, got, want)
		}
	}
}
