package audit

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCreateRefusesWhatTheAgentCouldPlant(t *testing.T) {
	for mention, plant := range map[string]func(dir, victim string) (path string, err error){
		"it is a symbolic link": func(dir, victim string) (string, error) { return dir + "/log", os.Symlink(victim, dir+"/log") },
		"hard link":             func(dir, victim string) (string, error) { return dir + "/log", os.Link(victim, dir+"/log") },
		"not a regular file":    func(dir, _ string) (string, error) { return dir + "/log", unix.Mkfifo(dir+"/log", 0o666) },
		"could have planted": func(dir, victim string) (string, error) {
			return dir + "/logs/new", os.Symlink(filepath.Dir(victim), dir+"/logs")
		},
		"not a log that agentwatch wrote": func(_, victim string) (string, error) { return victim, nil },
		"create the directory":            func(dir, _ string) (string, error) { return dir + "/missing/log", nil },
		"segments of an earlier log":      func(dir, _ string) (string, error) { return dir + "/log", os.WriteFile(dir+"/log.000001", nil, 0o600) },
		"running session":                 func(_, _ string) (string, error) { return start(t, Options{}).Path(), nil },
	} {
		dir, victim := t.TempDir(), filepath.Join(t.TempDir(), "victim")
		must(t, cmp.Or(os.Chmod(dir, 0o777), os.WriteFile(victim, []byte("precious"), 0o600)))
		path, err := plant(dir, victim)
		must(t, err)
		_, err = Create(Options{Path: path})
		wantError(t, err, mention)
		if names, _ := namesIn(filepath.Dir(victim)); len(names) != 1 || contents(t, victim) != "precious" {
			t.Errorf("%s: the victim's directory holds %q", mention, names)
		}
	}
}

func TestTheDefaultDirectoryIsNotMadeThroughAPlantedLink(t *testing.T) {
	dir, victim := t.TempDir(), t.TempDir()
	must(t, cmp.Or(os.Chmod(dir, 0o777), os.Symlink(victim, dir+"/state")))
	_, err := Create(Options{Dir: dir + "/state/logs"})
	wantError(t, err, "could have planted")
	if names, _ := namesIn(victim); len(names) > 0 {
		t.Errorf("the victim's directory holds %q", names)
	}
}

func TestASessionThatNeverStartedLeavesNoLog(t *testing.T) {
	dir := t.TempDir()
	earlier := start(t, Options{Dir: dir}).stop()
	for _, path := range []string{"", earlier} {
		w, err := Create(Options{Dir: dir, Path: path})
		must(t, err)
		must(t, w.Close())
	}
	if logs, err := List(dir); len(logs) != 1 || logs[0].Path != earlier {
		t.Errorf("got %+v, %v", logs, err)
	}
}

func TestCreateFollowsTrustedLinksAndRelativePaths(t *testing.T) {
	dir := t.TempDir()
	must(t, cmp.Or(os.Chmod(dir, 0o755), os.Mkdir(dir+"/real", 0o755), os.Symlink("real", dir+"/near"), os.Symlink(dir+"/near", dir+"/far"), os.Symlink("loop", dir+"/loop")))
	t.Chdir(dir)
	if got := start(t, Options{Path: "far/../far/log"}).stop(); got != dir+"/real/log" {
		t.Errorf("the log is at %s", got)
	}
	_, err := Create(Options{Path: "loop/log"})
	wantError(t, err, "loop")
}

func TestEmptyFileIsReplacedNotUsed(t *testing.T) {
	held, err := os.Create(scratch(t))
	must(t, err)
	defer held.Close()
	l := start(t, Options{Path: held.Name()})
	_, err = held.WriteString("forged\n")
	must(t, err)
	wantRecords(t, l.stop(), 2)
}

func TestReusedPathContinuesTheChain(t *testing.T) {
	options := Options{Path: scratch(t), Limits: Limits{RotateSize: 4 << 10}}
	start(t, options).reads(50).stop()
	start(t, options).reads(50).stop()
	wantRecords(t, options.Path, 104)
}

func TestOnlyTheReaderCanRead(t *testing.T) {
	const reader, colleague = 64242, 64243
	parent := t.TempDir()
	must(t, cmp.Or(os.Chmod(filepath.Dir(parent), 0o755), os.Chmod(parent, 0o755)))
	defer unix.Umask(unix.Umask(0o077))
	log, err := Describe(start(t, Options{Dir: parent + "/logs", Reader: reader, Limits: Limits{RotateSize: 4 << 10}}).reads(30).stop())
	must(t, err)
	for _, path := range log.files {
		if got, err := readerOf(path); got != reader {
			t.Errorf("%s is for uid %d: %v", path, got, err)
		}
		if os.Geteuid() != 0 {
			continue // only root can try it as other people
		}
		can := func(uid, gid uint32, redirection string) bool {
			try := exec.Command("sh", "-c", `true `+redirection+` "$0"`, path)
			try.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: gid}}
			return try.Run() == nil
		}
		if !can(reader, reader, "<") || can(reader, reader, ">>") || can(colleague, reader, "<") || can(colleague, 0, "<") {
			t.Errorf("%s is not for its reader to read and for nobody else", path)
		}
	}
}

func TestAppendChainsConcurrentWriters(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	path, err := HookLog()
	must(t, err)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 25 {
				if err := Append(path, &Record{Type: Command, Operation: Exec, Target: "tool --token abc"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if records := intact(t, path); len(records) != 200 || records[199].Target != "tool --token [REDACTED]" {
		t.Errorf("%d records, the first %+v", len(records), records[0])
	}
}

func TestAppendAfterATornLineLosesOnlyThatLine(t *testing.T) {
	path, r := scratch(t), Record{Type: Command, Operation: Exec}
	for _, torn := range []string{`{"v":1,"id":"12`, `{"v":1,"id":"34`} {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		must(t, err)
		_, err = file.WriteString(torn)
		must(t, cmp.Or(err, file.Close(), Append(path, &r)))
	}
	if records, _, found := read(t, path); len(records) != 2 || found.FaultCount != 2 {
		t.Errorf("%d records and %v", len(records), found.Faults)
	}
}

func BenchmarkAppend(b *testing.B) {
	path := scratch(b)
	for b.Loop() {
		r := typical
		must(b, Append(path, &r))
	}
}

func TestClearLeavesATraceThatVerifies(t *testing.T) {
	options := Options{Path: scratch(t), Limits: Limits{RotateSize: 4 << 10}}
	l := start(t, options).reads(50)
	_, err := Clear(options.Path, 1000)
	wantError(t, err, "running session")
	l.stop()

	removed, err := Clear(options.Path, 1000)
	must(t, err)
	names, _ := namesIn(filepath.Dir(options.Path))
	records := intact(t, options.Path)
	if trace := records[0]; removed != 52 || len(names) != 1 || len(records) != 1 || trace.Count != 52 || trace.Anchor != l.Head() || trace.UID != 1000 {
		t.Errorf("removed %d, leaving %q with %+v", removed, names, records)
	}
	wantRecords(t, start(t, options).stop(), 3)

	must(t, os.WriteFile(options.Path, []byte("precious\n"), 0o600))
	_, err = Clear(options.Path, 1000)
	wantError(t, err, "no records")
	if contents(t, options.Path) != "precious\n" {
		t.Error("a file that is no log was cleared")
	}
}
