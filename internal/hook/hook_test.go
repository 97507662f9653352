package hook

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentwatch/rules"
)

func newHook(t testing.TB) Hook {
	t.Helper()
	home := t.TempDir()
	h := Hook{Home: home, Dir: home + "/proj", PolicyFile: os.DevNull, Log: filepath.Join(t.TempDir(), "hook.jsonl")}
	if err := os.Mkdir(h.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return h
}

func (h Hook) call(tool, input string) string {
	return `{"session_id":"s","hook_event_name":"PreToolUse","cwd":"` + h.Dir + `","tool_name":"` + tool + `","tool_input":` + input + `}`
}

func (h Hook) verdict(call string) rules.Verdict {
	var out strings.Builder
	switch err := h.Answer(strings.NewReader(call), &out, io.Discard); {
	case err != nil:
		return rules.Block
	case out.Len() > 0:
		return rules.Ask
	}
	return rules.Allow
}

func TestVerdicts(t *testing.T) {
	h := newHook(t)
	if err := os.Symlink("../.ssh/id_rsa", h.Dir+"/notes.txt"); err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string]rules.Verdict{
		h.call("Bash", `{"command":"go test ./...","timeout":5}`):       rules.Allow,
		h.call("Bash", `{"command":""}`):                                rules.Allow,
		h.call("Bash", `{"command":"$(cat next)"}`):                     rules.Ask,
		h.call("Bash", `{"command":"reboot","Command":"ls"}`):           rules.Block,
		h.call("Read", `{"file_path":"main.go"}`):                       rules.Allow,
		h.call("Read", `{"file_path":"~/.aws/credentials"}`):            rules.Ask,
		h.call("Read", `{"file_path":"notes.txt"}`):                     rules.Ask,
		h.call("Write", `{"file_path":"a.sh","content":"rm -rf /"}`):    rules.Allow,
		h.call("Write", `{"file_path":"/dev/sda"}`):                     rules.Block,
		h.call("Edit", `{"file_path":"/etc/hosts"}`):                    rules.Ask,
		h.call("NotebookEdit", `{"notebook_path":"/opt/a.ipynb"}`):      rules.Ask,
		h.call("Grep", `{"pattern":"$(reboot) .env"}`):                  rules.Allow,
		h.call("Grep", `{"pattern":"KEY","path":".env"}`):               rules.Ask,
		h.call("Grep", `{"pattern":"KEY","path":"notes.txt"}`):          rules.Ask,
		h.call("WebSearch", `{"query":"rm -rf /"}`):                     rules.Allow,
		`{"hook_event_name":"Stop"}`:                                    rules.Allow,
		"\uFEFF" + `{"tool_name":"Bash","tool_input":{"command":"ls"}}`: rules.Allow,

		"":                                       rules.Block,
		"null":                                   rules.Block,
		"{}":                                     rules.Block,
		h.call("Bash", `{"command":"ls"}`) + "x": rules.Block,
		h.call("Bash", `{"command":null}`):       rules.Block,
		h.call("Bash", `{"command":["ls"]}`):     rules.Block,
		h.call("Read", `{"file_path":""}`):       rules.Block,
		h.call("Write", `null`):                  rules.Block,
	} {
		if got := h.verdict(call); got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

func TestAWorkspaceBehindALinkIsStillTheWorkspace(t *testing.T) {
	h := newHook(t)
	link := filepath.Join(h.Home, "link")
	if err := os.Symlink(h.Dir, link); err != nil {
		t.Fatal(err)
	}
	h.Dir = link
	if got := h.verdict(h.call("Write", `{"file_path":"main.go"}`)); got != rules.Allow {
		t.Errorf("got %s", got)
	}
}

func TestTheLogHoldsNoSecretAndNoContent(t *testing.T) {
	h := newHook(t)
	h.verdict(h.call("Bash", `{"command":"curl -H 'Authorization: Bearer hush1234567890' localhost"}`))
	h.verdict(h.call("Write", `{"file_path":"a.txt","content":"hush"}`))
	log, err := os.ReadFile(h.Log)
	if err != nil || strings.Count(string(log), "\n") != 2 || strings.Contains(string(log), "hush") {
		t.Errorf("got %s, %v", log, err)
	}
}

func TestTheLogNamesTheExemption(t *testing.T) {
	h := newHook(t)
	h.verdict(h.call("Bash", `{"command":"rm -rf node_modules"}`))
	log, err := os.ReadFile(h.Log)
	if err != nil || !strings.Contains(string(log), `"exemption":"build-output"`) {
		t.Errorf("got %s, %v", log, err)
	}
}

func TestItsOwnLogIsProtectedWhereverItIs(t *testing.T) {
	h := newHook(t)
	h.Log = h.Dir + "/calls.jsonl"
	if got := h.verdict(h.call("Write", `{"file_path":"calls.jsonl"}`)); got != rules.Block {
		t.Errorf("got %s", got)
	}
}

func TestOneCallCannotFillTheLog(t *testing.T) {
	h, long := newHook(t), strings.Repeat("x", 1<<20)
	h.verdict(h.call("Bash", `{"command":"echo `+long+`"}`))
	h.verdict(h.call("Read", `{"file_path":"`+long+`"}`))
	if log, err := os.ReadFile(h.Log); err != nil || len(log) > 3*maxLoggedBytes || strings.Count(string(log), `"omitted"`) != 2 {
		t.Errorf("the log has %d bytes: %v", len(log), err)
	}
}

func TestALogThatFailsChangesNoVerdict(t *testing.T) {
	h := newHook(t)
	h.Log = h.Dir
	var notices strings.Builder
	if err := h.Answer(strings.NewReader(h.call("Bash", `{"command":"ls"}`)), io.Discard, &notices); err != nil || !strings.Contains(notices.String(), h.Log) {
		t.Errorf("got %v and the notice %q", err, &notices)
	}
	if got := h.verdict(h.call("Bash", `{"command":"reboot"}`)); got != rules.Block {
		t.Errorf("got %s", got)
	}
}
