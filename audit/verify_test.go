package audit

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func linesOf(t testing.TB, path string) []string {
	return slices.Collect(strings.Lines(contents(t, path)))
}

func save(t testing.TB, text ...string) string {
	path := scratch(t)
	must(t, os.WriteFile(path, []byte(strings.Join(text, "")), 0o600))
	return path
}

func wantFault(t *testing.T, path, mention string) {
	t.Helper()
	if _, _, found := read(t, path); found.FaultCount == 0 || !strings.Contains(found.Faults[0].Error(), mention) {
		t.Errorf("found %v, want first %q", found.Faults, mention)
	}
}

func TestVerifyNamesThePlace(t *testing.T) {
	l := linesOf(t, start(t, Options{}).reads(8).stop())
	for mention, lines := range map[string][]string{
		"line 4: this record was changed":                     slices.Concat(l[:3], []string{strings.Replace(l[3], "/work/", "/else/", 1)}, l[4:]),
		"line 4: 1 record was removed":                        slices.Concat(l[:3], l[4:]),
		"line 4: 3 records were removed":                      slices.Concat(l[:3], l[6:]),
		"line 3: 1 record was removed or moved":               slices.Concat(l[:2], l[3:4], l[2:3], l[4:]),
		"line 5: this record is out of order, or repeated":    slices.Concat(l[:4], l[3:]),
		"line 1: the chain does not begin here":               l[1:],
		"line 9: session":                                     l[:9],
		"line 3: this record does not end with a chain":       slices.Concat(l[:2], []string{`{"type":"file","operation":"read"}` + "\n"}, l[2:]),
		"line 3: not a record":                                slices.Concat(l[:2], []string{"junk\n"}, l[3:]),
		"line 10: the last line is cut short":                 slices.Concat(l[:9], []string{l[9][:50]}),
		"the log is empty":                                    nil,
		"line 2: not a record: its format is version 2; read": slices.Concat(l[:1], []string{strings.Replace(l[1], `"v":1`, `"v":2`, 1)}),
	} {
		wantFault(t, save(t, lines...), mention)
	}
}

func TestVerifyCatchesAnyChangedByte(t *testing.T) {
	log := contents(t, start(t, Options{}).reads(1).stop())
	path := save(t, log)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	for i := range len(log) {
		for _, bit := range []byte{0x01, 0x20} {
			changed := []byte(log)
			changed[i] ^= bit
			_, err := file.WriteAt(changed, 0)
			must(t, err)
			if _, _, found := read(t, path); found.FaultCount == 0 && log[i] != '\n' {
				t.Fatalf("missed %q in place of %q at byte %d", changed[i], log[i], i)
			}
		}
	}
}

func TestVerifyNamesAMissingSegment(t *testing.T) {
	for _, number := range []int{1, 2, 4} {
		path := start(t, Options{Limits: Limits{RotateSize: 2 << 10}}).reads(38).stop()
		if log, _ := Describe(path); len(log.files) != 5 {
			t.Fatalf("want four segments and the active file, got %q", log.files)
		}
		name := fmt.Sprintf("%s.%06d.gz", path, number)
		must(t, os.Remove(name))
		wantFault(t, path, name)
	}
}

func TestVerifyFindsDamageAroundSegments(t *testing.T) {
	rotated := func(limits Limits) (string, []string) {
		log, err := Describe(start(t, Options{Path: scratch(t), Limits: limits}).reads(300).stop())
		must(t, err)
		return log.Path, log.files
	}
	path, files := rotated(Limits{MaxEntries: 100})
	must(t, os.Remove(files[0]))
	wantFault(t, path, "no cap left a trace")

	path, files = rotated(Limits{RotateSize: 20 << 10})
	must(t, os.Truncate(files[1], 600))
	wantFault(t, path, "cannot read past here")

	path, _ = rotated(Limits{RotateSize: 20 << 10})
	must(t, os.Remove(path))
	wantFault(t, path, "the file is missing")
}

func TestOnlyARunningSessionMayLackItsStop(t *testing.T) {
	l := start(t, Options{Path: scratch(t)}).reads(3)
	l.Flush()
	if _, _, found := read(t, l.Path()); found.FaultCount > 0 || !found.Running {
		t.Errorf("while running: %+v", found)
	}
	must(t, l.Close())
	wantFault(t, l.Path(), "no stop record")
	start(t, Options{Path: l.Path()})
	wantFault(t, l.Path(), "session "+l.Session()+" has no stop record")
}

func TestHeadCatchesARewrittenLog(t *testing.T) {
	l := start(t, Options{}).reads(5)
	original := l.stop()
	var forged []byte
	var head Hash
	for _, r := range slices.Delete(intact(t, original), 2, 3) {
		forged = new(Encoder).appendSealed(forged, &r, head)
		head = r.Chain
	}
	rewritten := save(t, string(forged))
	intact(t, rewritten)
	for path, wantFaults := range map[string]int{original: 0, rewritten: 1} {
		reader, err := Open(path)
		must(t, err)
		verifier := NewVerifier(reader)
		verifier.Expect = l.Head()
		drain(reader, verifier)
		if found := verifier.Finish(); found.FaultCount != wantFaults {
			t.Errorf("%s: %v", path, found.Faults)
		}
		reader.Close()
	}
}

func TestForgeriesAfterTheHead(t *testing.T) {
	l := start(t, Options{}).reads(5)
	path := l.stop()
	lines, records := linesOf(t, path), intact(t, path)
	check := func(kept []string, added ...Record) Integrity {
		text, head := []byte(strings.Join(kept, "")), l.Head()
		for _, r := range added {
			r.stamp("000000000001", "later")
			text = new(Encoder).appendSealed(text, &r, head)
			head = r.Chain
		}
		reader, err := Open(save(t, string(text)))
		must(t, err)
		defer reader.Close()
		verifier := NewVerifier(reader)
		verifier.Expect = l.Head()
		drain(reader, verifier)
		return verifier.Finish()
	}
	begin, end := Record{Type: Session, Operation: Start}, Record{Type: Session, Operation: Stop}
	if found := check(lines, begin, end); found.FaultCount > 0 || found.AfterHead != 2 {
		t.Errorf("with a later session: %+v", found)
	}
	for mention, found := range map[string]Integrity{
		"line 8: this record was added after": check(lines, Record{Type: Command, Operation: Exec, Target: "framed"}),
		"line 1: earlier records are gone":    check(lines[3:], begin, Record{Type: Gap, Operation: Removed, Anchor: records[2].Chain}, end),
	} {
		if found.FaultCount != 1 || !strings.Contains(found.Faults[0].Error(), mention) {
			t.Errorf("found %v, want %q", found.Faults, mention)
		}
	}
}

func TestAPlantedSegmentCannotHangAReader(t *testing.T) {
	for _, plant := range []func(string) error{
		func(name string) error { return unix.Mkfifo(name, 0o600) },
		func(name string) error { return os.Symlink("/dev/zero", name) },
	} {
		path := start(t, Options{}).stop()
		must(t, plant(path+".000001"))
		wantFault(t, path, "not a regular file")
	}
}
