package audit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWriteFillsTheRecordAndFlushesByItself(t *testing.T) {
	l := start(t, Options{})
	wantRecords(t, l.Path(), 1)
	r := Record{Type: File, Operation: Read, Target: "/a"}
	l.Write(&r)
	if r.V != Version || len(r.ID) != idDigits || r.Session != l.Session() || r.Chain != l.Head() || r.Timestamp.IsZero() {
		t.Errorf("got %+v", r)
	}
	eventually(t, "the flush", func() bool { return len(intact(t, l.Path())) == 2 })
	eventually(t, "the timer to rest", func() bool {
		l.Writer.mu.Lock()
		defer l.Writer.mu.Unlock()
		return !l.armed
	})
}

func TestSecretsNeverReachTheFile(t *testing.T) {
	argv := []string{"bash", "-c", "cd x\nmysql -p'hunter2 two' && TOKEN=hunter2 make"}
	record := func() *Record {
		return &Record{Type: Command, Operation: Exec, Argv: argv, Target: strings.Join(argv, " "), Line: argv[2], Reason: "uses --password hunter2"}
	}
	l := start(t, Options{})
	l.Write(record())
	if log := contents(t, l.stop()); strings.Contains(log, "hunter2") || strings.Contains(log, "two") || !strings.Contains(log, "make") {
		t.Errorf("log: %s", log)
	}
	l = start(t, Options{KeepSecrets: true})
	l.Write(record())
	if got := intact(t, l.stop())[1].Argv; !slices.Equal(got, argv) || !strings.Contains(got[2], "hunter2") {
		t.Errorf("with KeepSecrets, argv is %q", got)
	}
}

func TestHugeCommandLine(t *testing.T) {
	l := start(t, Options{})
	argv := []string{"echo", strings.Repeat("\x01x", 1<<20)}
	l.Write(&Record{Type: Command, Operation: Exec, Argv: argv})
	if got := intact(t, l.reads(3).stop()); len(got) != 6 || !slices.Equal(got[1].Argv, argv) {
		t.Errorf("got %d records, or the arguments changed", len(got))
	}
}

func TestRotatedLogReadsAsOne(t *testing.T) {
	path := start(t, Options{Limits: Limits{RotateSize: 20 << 10}}).reads(1000).stop()
	for i, r := range intact(t, path)[1:1001] {
		if want := fmt.Sprint("/work/file", i); r.Target != want {
			t.Fatalf("record %d is %s", i, r.Target)
		}
	}
	names, err := namesIn(filepath.Dir(path))
	must(t, err)
	if len(names) < 10 || slices.ContainsFunc(names[1:], func(name string) bool { return !strings.HasSuffix(name, ".gz") }) {
		t.Errorf("want the active file and compressed segments alone, got %q", names)
	}
}

func TestCapsKeepTheNewestAndAccountForTheRest(t *testing.T) {
	for name, limits := range map[string]Limits{
		"entries":   {MaxEntries: 100},
		"one entry": {MaxEntries: 1},
		"size":      {MaxSize: 16 << 10},
		"age":       {MaxAge: time.Nanosecond},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Path: scratch(t), Limits: limits}
			start(t, options).reads(120).stop()
			start(t, options).reads(120).stop()
			records, _, found := read(t, options.Path)
			kept := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Operation == Removed })
			if found.FaultCount > 0 || found.Removed == 0 || int(found.Removed)+len(kept) != 244 || kept[len(kept)-1].Operation != Stop {
				t.Errorf("%d records kept, and %+v", len(kept), found)
			}
			log, err := Describe(options.Path)
			must(t, err)
			if limits.MaxEntries > 1 && (len(records) > 100 || len(records) < 50) || limits.MaxSize > 0 && log.Size > limits.MaxSize {
				t.Errorf("%d records in %d bytes", len(records), log.Size)
			}
		})
	}
}

func TestAgeCapRemovesOnlyOwnFinishedSessions(t *testing.T) {
	dir := t.TempDir()
	old := start(t, Options{Dir: dir, Limits: Limits{RotateSize: 1 << 10}}).reads(20).stop()
	others := start(t, Options{Dir: dir, Reader: os.Geteuid() + 1}).stop()
	running := start(t, Options{Dir: dir}).Path()
	recent := start(t, Options{Dir: dir}).stop()
	stray := filepath.Join(dir, "notes.jsonl")
	must(t, os.WriteFile(stray, []byte("{}\n"), 0o600))
	for _, path := range []string{old, others, running, stray} {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour)))
	}
	path := start(t, Options{Dir: dir, Limits: Limits{MaxAge: 24 * time.Hour}}).stop()
	left, err := filepath.Glob(dir + "/*")
	must(t, err)
	if want := slices.Sorted(slices.Values([]string{others, running, recent, stray, path})); !slices.Equal(left, want) {
		t.Errorf("left %q, want %q", left, want)
	}
	if trace := intact(t, path)[1]; trace.Operation != Removed || trace.Target != old {
		t.Errorf("the trace is %+v", trace)
	}
}

func TestNothingIsLostWhenTheLogIsTakenAway(t *testing.T) {
	for name, c := range map[string]struct {
		attack func(path string) error
		moves  bool
	}{
		"deleted":         {attack: os.Remove},
		"moved":           {attack: func(path string) error { return os.Rename(path, path+".hidden") }},
		"segment deleted": {attack: func(path string) error { return os.Remove(path + ".000001.gz") }},
		"replaced": {moves: true, attack: func(path string) error {
			return cmp.Or(os.Remove(path), os.WriteFile(path, []byte("forged"), 0o600))
		}},
		"directory deleted": {moves: true, attack: func(path string) error { return os.RemoveAll(filepath.Dir(path)) }},
		"directory moved":   {moves: true, attack: func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+"2") }},
	} {
		t.Run(name, func(t *testing.T) {
			path := scratch(t)
			l := start(t, Options{Path: path, Limits: Limits{RotateSize: 20 << 10}}).reads(200)
			l.compressor.Wait()
			must(t, c.attack(path))
			l.reads(1)
			eventually(t, "a warning", func() bool { return l.warned("has been restored") })
			now := l.reads(200).stop()
			wantRecords(t, now, 403)
			if moved := now != path; moved != c.moves {
				t.Errorf("the log is now at %s", now)
			}
		})
	}
}

func TestRotationSurvivesLosingItsTemporaryFile(t *testing.T) {
	l := start(t, Options{Path: scratch(t), Limits: Limits{RotateSize: 1 << 40}}).reads(10)
	l.Writer.mu.Lock()
	l.flush()
	err := l.exchange(temporaryName(), segmentName(l.name, l.active.number))
	l.Writer.mu.Unlock()
	if !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	wantRecords(t, l.reads(10).stop(), 22)
}

func TestLogDeletedAtTheLastMomentIsRestored(t *testing.T) {
	l := start(t, Options{}).reads(5)
	must(t, os.Remove(l.Path()))
	wantRecords(t, l.stop(), 7)
}

var typical = Record{
	Type: File, Operation: Read, Target: "/home/dev/proj/internal/server/handler_test.go", Exe: "/usr/bin/grep",
	PID: 43210, PPID: 43000, UID: 1000, Action: 12, Level: Safe, Status: Allowed, Timestamp: time.Now(),
}

func TestFileRecordsCostNoAllocation(t *testing.T) {
	l := start(t, Options{})
	if n := testing.AllocsPerRun(5000, func() { r := typical; l.Write(&r) }); n != 0 {
		t.Errorf("%v allocations a record", n)
	}
}

func BenchmarkWrite(b *testing.B) {
	l := start(b, Options{Limits: Limits{RotateSize: 1 << 40}})
	b.ReportAllocs()
	for b.Loop() {
		r := typical
		l.Write(&r)
	}
}
