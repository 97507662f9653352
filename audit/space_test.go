package audit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// isolated runs the test again in a process and mount namespace of its own, and
// reports whether this is that run.
func isolated(t *testing.T) bool {
	const marker = "AGENTWATCH_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		child.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func fill(t *testing.T, dir string) string {
	filler := filepath.Join(dir, "filler")
	wantError(t, os.WriteFile(filler, make([]byte, 8<<20), 0o600), "no space")
	return filler
}

// account checks that the records in a log and its gaps add up to what was written.
func account(t *testing.T, l *testLog, written uint64) (byOperation map[Operation]uint64) {
	t.Helper()
	byOperation = map[Operation]uint64{}
	var kept, lost uint64
	for _, r := range intact(t, l.stop()) {
		byOperation[r.Operation]++
		if r.Type == Gap {
			lost += r.Count
		} else if r.Type != Session {
			kept++
		}
	}
	if kept+lost != written || lost == 0 || lost != l.Lost() || !l.warned("losing records") {
		t.Errorf("of %d records, %d kept and %d in gaps; Lost is %d; warnings %q", written, kept, lost, l.Lost(), l.warnings)
	}
	return byOperation
}

func (l *testLog) commands(n int) {
	for range n {
		l.Write(&Record{Type: Command, Operation: Exec, Target: "make"})
	}
}

func TestFullDiskShedsReadsAndKeepsCommandsAndAlerts(t *testing.T) {
	if !isolated(t) {
		return
	}
	dir := smallDisk(t, "4m")
	l := start(t, Options{Path: dir + "/log"})
	fill(t, dir)
	for range 200 {
		l.reads(100).commands(1)
		l.Write(&Record{Type: File, Operation: Lookup, Level: Warning, Status: Warned, Alert: true})
	}
	if got := account(t, l, 200*102); got[Exec] != 200 || got[Lookup] != 200 {
		t.Errorf("kept %v", got)
	}
}

func TestStopRecordLandsWhenEvenCommandsDoNot(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := start(t, Options{Path: smallDisk(t, "128k") + "/log"})
	l.commands(5000)
	if got := account(t, l, 5000); got[Exec] < 300 {
		t.Errorf("kept %v", got)
	}
}

func TestLoggingResumesOnceThereIsRoom(t *testing.T) {
	if !isolated(t) {
		return
	}
	dir := smallDisk(t, "4m")
	l := start(t, Options{Path: dir + "/log"})
	filler := fill(t, dir)
	l.reads(5000)
	must(t, os.Remove(filler))
	time.Sleep(retryInterval)
	lost := l.Lost()
	l.reads(5000)
	eventually(t, "a gap record", func() bool { return strings.Contains(contents(t, l.Path()), `"type":"gap"`) })
	if account(t, l, 10000); l.Lost() != lost {
		t.Errorf("%d records were lost with room to spare", l.Lost()-lost)
	}
}

// A size limit stands in for a file system that cannot allocate ahead.
func TestFailedWriteNeverTearsTheLog(t *testing.T) {
	if !isolated(t) {
		return
	}
	limit := func(bytes uint64) {
		must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}))
	}
	l := start(t, Options{})
	limit(50_000)
	l.reads(3000).Flush()
	intact(t, l.Path())
	limit(unix.RLIM_INFINITY)
	account(t, l.reads(10), 3010)

	l = start(t, Options{})
	limit(1)
	wantError(t, l.reads(7).Close(), "7 records could not be written")
	limit(unix.RLIM_INFINITY)
}
