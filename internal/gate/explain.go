package gate

import (
	"time"

	"golang.org/x/sys/unix"
)

// explainTimeout bounds the wait for a stderr that nobody reads.
const explainTimeout = 100 * time.Millisecond

func explain(pidfd int, line string) {
	if line == "" {
		return
	}
	stderr, err := unix.PidfdGetfd(pidfd, 2, 0)
	if err != nil {
		return
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		defer unix.Close(stderr)
		if isPlainOutput(stderr) {
			_, _ = unix.Write(stderr, []byte(line+"\n")) // the refusal stands without it
		}
	}()
	select {
	case <-written:
	case <-time.After(explainTimeout):
	}
}

// isPlainOutput reports whether root's write to fd does no more than its
// owner's would. The process chose the file, and some check who is writing.
func isPlainOutput(fd int) bool {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return false
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFIFO:
		return true
	case unix.S_IFCHR:
		_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		return err == nil
	case unix.S_IFSOCK:
		kind, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
		return err == nil && kind == unix.SOCK_STREAM
	case unix.S_IFREG:
		// The kernel's control files, as in /proc and /sys, are on filesystems without blocks.
		var fs unix.Statfs_t
		return stat.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 && unix.Fstatfs(fd, &fs) == nil &&
			(fs.Blocks > 0 || fs.Type == unix.TMPFS_MAGIC)
	default:
		return false
	}
}
