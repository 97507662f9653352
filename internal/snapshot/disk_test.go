//go:build kernel

package snapshot_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASmallDiskIsNotFilled(t *testing.T) {
	const size = 48 << 20
	w := newWorld(t, "echo source > a; for i in $(seq 60); do echo $i > f$i; truncate -s 900000 f$i; done")
	must(t, os.Mkdir(w.options.Dir, 0o700))
	must(t, unix.Mount("tmpfs", w.options.Dir, "tmpfs", 0, "size=48m"))
	t.Cleanup(func() { must(t, unix.Unmount(w.options.Dir, unix.MNT_DETACH)) })
	w.options.Warn = nil
	contains(t, w.begin().notices(), "no room")
	w.run("rm a")
	w.undo(latest)
	w.holds(map[string]string{"a": "source\n"})

	var disk unix.Statfs_t
	must(t, unix.Statfs(w.options.Dir, &disk))
	if free := int64(disk.Bavail) * disk.Bsize; free < size/11 {
		t.Errorf("%d bytes are left", free)
	}
}
