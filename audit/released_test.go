package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// These logs were written by the first release, and must never be changed.
const (
	releasedLog     = "testdata/released/session.jsonl"
	releasedHookLog = "testdata/released/hook.jsonl"
	// That release missed this line of a made-up key.
	releasedKeyLine = "Tm8ga2V5Qh7VtZp3LrX9wKd2YfB0uGe5JcN8sAq1MiR4oWx6EhPzUv+DlT/bS3nC"
)

func TestReleasedLogsOpenWhole(t *testing.T) {
	for path, want := range map[string]struct {
		records uint64
		head    string
		alerts  []string
	}{
		releasedLog: {32, "d3acae599ad99ffb2743d1e45b980524", []string{
			"warning killed secret.read: cat .env",
			"dangerous killed delete.outside: rm -rf /home/dev/Documents",
		}},
		releasedHookLog: {4, "10dd5999356ec6cd383347aa268b1370", []string{
			"dangerous warning git.discard: git reset --hard",
			"critical blocked delete.everything: rm -rf ~",
		}},
	} {
		records, _, found := read(t, path)
		if found.FaultCount > 0 || found.Records != want.records || found.Head.String() != want.head {
			t.Errorf("%s: got %+v", path, found)
		}
		var alerts []string
		for _, r := range records {
			if r.Alert {
				alerts = append(alerts, fmt.Sprintf("%s %s %s: %s", r.Level, r.Status, r.Rule, r.Target))
			}
		}
		if !slices.Equal(alerts, want.alerts) {
			t.Errorf("%s: the alerts are %q", path, alerts)
		}
	}
}

func TestReleasedLogKeepsItsDetails(t *testing.T) {
	records := intact(t, releasedLog)
	if setup := records[0].Setup; setup.Mode != "kill" || setup.Home != "/home/dev" || !slices.Equal(setup.Workspaces, []string{"/home/dev/proj"}) {
		t.Errorf("the setup is %+v", setup)
	}
	rename := records[26]
	if rename.Operation != Rename || rename.From != "/home/dev/proj/notes.txt" || rename.Target != "/home/dev/proj/caf\xe9.txt" || rename.UID != 1500 {
		t.Errorf("the rename is %+v", rename)
	}
}

func TestKeyInAReleasedLogIsRedacted(t *testing.T) {
	holdsKey := func(r Record) bool { return strings.Contains(fmt.Sprint(r), releasedKeyLine[40:]) }
	for _, path := range []string{releasedLog, releasedHookLog} {
		records := intact(t, path)
		if !slices.ContainsFunc(records, holdsKey) {
			t.Fatalf("%s has no key", path)
		}
		for _, r := range records {
			if held, changed := holdsKey(r), r.Redact(); changed != held || holdsKey(r) {
				t.Errorf("%s: Redact returned %v, and left %+v", path, changed, r)
			}
		}
	}
}
