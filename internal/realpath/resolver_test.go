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
		place  bpf.PathRef
		follow bool
		want   string
	}{
		{bpf.PathRef{}, false, "/"},
		{bpf.PathRef{Dir: dir, Name: "./a//b/../missing/"}, true, dir + "/a/missing"},
		{bpf.PathRef{Dir: dir, Name: "deep/../x"}, false, dir + "/a/x"},
		{bpf.PathRef{Dir: dir, Name: "deep"}, false, dir + "/deep"},
		{bpf.PathRef{Dir: dir, Name: "deep"}, true, dir + "/a/b"},
		{bpf.PathRef{Dir: dir, Name: "absolute/x"}, false, dir + "/a/x"},
		{bpf.PathRef{Dir: dir, Name: "loop/x"}, false, dir + "/loop/x"},
		{bpf.PathRef{Dir: dir, Name: "gone/x"}, false, dir + "/a/x"},
		{bpf.PathRef{Dir: dir, Name: "/../rooted/x"}, false, dir + "/a/x"}, // in a chroot
		{bpf.PathRef{Name: "/proc/self/cwd/x"}, false, cwd + "/x"},
		{bpf.PathRef{Dir: "/end", Name: "x", Cut: true}, false, "/…/end/x"},
		{bpf.PathRef{Dir: "/memfd:code", Pathless: true}, false, "memfd:code"},
		{bpf.PathRef{Dir: "/", Pathless: true}, false, "pipe"},
	} {
		if got := r.Resolve(&c.place, os.Getpid(), End(c.follow)); got != c.want {
			t.Errorf("%+v, follow %t: got %s, want %s", c.place, c.follow, got, c.want)
		}
	}
}

func TestBindMountsAreSeenThrough(t *testing.T) {
	own := mountTable{{device: "8:1", root: "/", point: "/"}, {device: "8:2", root: "/@home", point: "/home"}, {device: "8:1", root: "/srv", point: "/mnt/srv"}}
	sandbox := mountTable{{device: "0:50", root: "/", point: "/"}, {device: "8:2", root: "/@home/dev/.ssh", point: "/work"}, {device: "8:1", root: "/srv", point: "/mnt/srv"}, {device: "8:1", root: "/srv", point: "/data"}}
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
