package policy

import "testing"

// The first release wrote this file, which must never be changed.
func TestReleasedPolicyOpensWhole(t *testing.T) {
	entries, notices, err := Read("testdata/released.json")
	must(t, err)
	if len(notices) > 0 {
		t.Errorf("notices: %v", notices)
	}
	wantEntries(t, entries,
		"allow command: git push origin feature/*",
		"allow critical command: sudo systemctl restart app",
		`flag commands matching: deploy\s+prod`,
		"protect from reading: *.sqlite",
		"protect from writing: /home/dev/proj/migrations",
		"allow writing: /home/dev/notes",
		"set the level of git.discard to warning",
		"allow reading: /home/dev/proj/.env.test",
		"allow deleting, exactly: /srv/scratch",
	)
}
