package audit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testLog is a started session that never touches the real default directory.
type testLog struct {
	*Writer
	t        testing.TB
	mu       sync.Mutex
	warnings []string
}

func start(t testing.TB, options Options) *testLog {
	t.Helper()
	l := &testLog{t: t}
	if options.Dir == "" {
		options.Dir = filepath.Join(t.TempDir(), "default")
	}
	options.Warn = func(err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.warnings = append(l.warnings, err.Error())
	}
	var err error
	l.Writer, err = Create(options)
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	l.Write(&Record{Type: Session, Operation: Start, Setup: &Setup{Mode: "audit"}})
	return l
}

func (l *testLog) reads(n int) *testLog {
	for i := range n {
		l.Write(&Record{Type: File, Operation: Read, Target: fmt.Sprint("/work/file", i), Exe: "/usr/bin/grep", PID: 20, PPID: 10})
	}
	return l
}

func (l *testLog) stop() string {
	l.t.Helper()
	l.Write(&Record{Type: Session, Operation: Stop})
	must(l.t, l.Close())
	return l.Path()
}

func (l *testLog) warned(of string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(strings.Join(l.warnings, "\n"), of)
}

func drain(reader *Reader, verifier *Verifier) (records []Record, faults []string) {
	for {
		r, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return records, faults
		}
		if fault, ok := errors.AsType[*Fault](err); ok {
			verifier.Fault(fault)
		}
		if err != nil {
			faults = append(faults, err.Error())
			continue
		}
		verifier.Add(r)
		records = append(records, *r)
	}
}

func read(t testing.TB, path string) (records []Record, faults []string, found Integrity) {
	t.Helper()
	reader, err := Open(path)
	must(t, err)
	defer reader.Close()
	verifier := NewVerifier(reader)
	records, faults = drain(reader, verifier)
	return records, faults, verifier.Finish()
}

// intact returns the records of a log that must pass verification.
func intact(t testing.TB, path string) []Record {
	t.Helper()
	records, _, found := read(t, path)
	if found.FaultCount > 0 {
		t.Fatalf("verification failed: %v", found.Faults)
	}
	return records
}

func wantRecords(t testing.TB, path string, want int) {
	t.Helper()
	if got := len(intact(t, path)); got != want {
		t.Errorf("%s has %d records, want %d", path, got, want)
	}
}

func wantError(t testing.TB, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line that mentions %q", err, mention)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func scratch(t testing.TB) string { return filepath.Join(t.TempDir(), "audit.jsonl") }
