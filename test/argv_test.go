//go:build kernel

package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"agentwatch/audit"
)

// runBehind has "run" start a shell, and gives it each line while the monitor is
// stopped, so that events are sure to pile up. The monitor has only begun on one
// line's events when it is stopped for the next.
func runBehind(t *testing.T, lines ...string) *session {
	w := newWorld(t)
	s := w.session("run", "--", "bash")
	shell, err := s.cmd.StdinPipe()
	must(t, err)
	defer shell.Close()
	s.start()
	monitor := monitorOf(t, s)
	defer func() { _ = unix.Kill(monitor, syscall.SIGCONT) }() // in case of a failure

	give := func(line, marker string) {
		fmt.Fprintf(shell, "%s; echo >%s\n", line, marker)
		eventually(t, "the shell to run "+line, func() bool { return w.read(marker) != "" })
	}
	give(":", "started")
	for i, line := range lines {
		must(t, unix.Kill(monitor, syscall.SIGSTOP))
		give(line, fmt.Sprint("done", i))
		before := s.logSize()
		must(t, unix.Kill(monitor, syscall.SIGCONT))
		eventually(t, "the log to grow", func() bool { return s.logSize() > before })
	}
	return s
}

func (s *session) logSize() int64 {
	info, err := os.Stat(s.log)
	must(s.t, err)
	return info.Size()
}

// hugeExecs is a line that runs so many commands with 600 kB of arguments each.
func hugeExecs(count int) string {
	return fmt.Sprintf(`x=$(printf %%0100000d 0); for ((i = 0; i < %d; i++)); do /bin/true $x $x $x $x $x $x; done`, count)
}

// monitorOf finds the process of a "run" that writes the log.
func monitorOf(t *testing.T, s *session) int {
	all, err := procfs.AllProcs()
	must(t, err)
	for _, process := range all {
		stat, _ := process.Stat()
		if stat.PPID == s.cmd.Process.Pid && stat.Session == process.PID {
			return process.PID
		}
	}
	t.Fatal("run has no monitor")
	return 0
}

func TestHugeArgumentsLeaveRoomForOtherEvents(t *testing.T) {
	t.Parallel()
	execs := scaled(40, 3)
	s := runBehind(t, hugeExecs(execs))
	equal(t, "status", s.wait(), 0)

	log := s.records()
	log.gaps().none(t, "gaps")
	exits := log.where(func(r *audit.Record) bool { return r.Operation == audit.Exit && strings.HasSuffix(r.Exe, "/true") })
	equal(t, "exits", len(exits), execs)
}

func TestRunEndsThoughExitsWereLost(t *testing.T) {
	t.Parallel()
	// Each kind of event fills its share in turn, and the subshell outlasts the room.
	s := runBehind(t, hugeExecs(scaled(10, 1)), `(d=$(printf %0250d 0); for i in {1..15}; do mkdir $d; cd $d; done; x=$(printf %016000d 0)
		for i in {1..4500}; do : >f; done; for i in {1..400}; do /bin/true $x; done)`)
	equal(t, "status", s.wait(), 0)
	contains(t, s.console.String(), "execs and exits")
}

func TestRunNamesWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	must(t, unix.Mkfifo(w.path("hold"), 0o644))
	s := w.session("run", "--", "sh", "-c", "cat hold & echo $! >pid")
	s.start()
	eventually(t, "the remark", func() bool { return strings.Contains(s.console.String(), "still watching") })
	contains(t, s.console.String(), fmt.Sprintf("cat (%s)", strings.TrimSpace(w.read("pid"))))
	must(t, os.WriteFile(w.path("hold"), nil, 0))
	equal(t, "status", s.wait(), 0)
}
