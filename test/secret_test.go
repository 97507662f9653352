//go:build kernel

package test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// madeUpKey returns what looks like an RSA key, and the lines of its body.
func madeUpKey() (text string, body []string) {
	data := make([]byte, 1217)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	text = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: data}))
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return text, lines[1 : len(lines)-1]
}

// listenForAlerts returns the flags that send alerts to a webhook and a syslog of the test's own.
func (w *world) listenForAlerts(webhook, syslog io.Writer) (flags []string) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(webhook, r.Body) // the test looks at what came
	}))
	w.t.Cleanup(server.Close)
	must(w.t, os.WriteFile(w.dir+"/webhook", []byte(server.URL+"\n"), 0o600))

	socket, err := net.ListenPacket("unixgram", w.dir+"/syslog")
	must(w.t, err)
	w.t.Cleanup(func() { socket.Close() })
	go func() { _, _ = io.Copy(syslog, socket.(io.Reader)) }() // until it is closed
	return []string{"--webhook-file", w.dir + "/webhook", "--syslog", "--syslog-socket", w.dir + "/syslog"}
}

func TestNoLineOfAKeyIsKeptOrShown(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	w := newWorld(t)
	key, body := madeUpKey()
	var webhook, syslog lockedBuffer
	a := w.startAgent()
	s := w.attach(a, append(w.listenForAlerts(&webhook, &syslog), "--mode", "confirm")...)

	for _, line := range []string{
		fmt.Sprintf(`export PRIVATE_KEY="%s"; /bin/echo "$PRIVATE_KEY" > one; /bin/echo $PRIVATE_KEY > split`, key),
		fmt.Sprintf("cat > indented <<-EOF\n\t%s\nEOF", strings.ReplaceAll(key, "\n", "\r\n\t")),
		`xargs -n 1 /bin/echo < one > each`,
		fmt.Sprintf(`/bin/echo '%s' >> appended`, body[len(body)-1]),
		fmt.Sprintf(`cat "$(cat one)" '%s' 2> opened; true`, body[3]),
		`/bin/true $(for i in {1..400}; do cat one; done)`, // too long to log whole
	} {
		a.shell(line).expect(t, 0)
	}
	dangerous := fmt.Sprintf("echo '%s' > /dev/null; rm -rf ~/.aws '%s'", key, body[5])
	refused := a.begin(dangerous)
	question := s.answer("rm -rf ~/.aws", "deny")
	refusal := refused().Output
	s.stop()
	eventually(t, "syslog's last line", func() bool { return strings.Contains(syslog.String(), "stop session") })

	call, err := json.Marshal(map[string]any{"tool_name": "Bash", "cwd": w.proj, "tool_input": map[string]string{"command": dangerous}})
	must(t, err)
	hook := w.asUser(binary, "hook")
	hook.Stdin = strings.NewReader(string(call))
	finish(hook)
	log, err := os.ReadFile(s.log)
	must(t, err)
	finish(w.agentwatch("report", "--log", s.log, "--output", w.path("report.html"))).expect(t, 0)

	for sink, text := range map[string]string{
		"the log":        string(log),
		"the console":    s.console.String(),
		"the question":   fmt.Sprintf("%+v", question),
		"the refusal":    refusal,
		"the webhook":    webhook.String(),
		"syslog":         syslog.String(),
		"the report":     w.read("report.html"),
		"the hook's log": w.read("~/.local/state/agentwatch/hook.jsonl"),
		"undo's list":    finish(w.agentwatch("undo", "--list")).Output,
	} {
		if !strings.Contains(text, "[REDACTED]") {
			t.Errorf("nothing was redacted in %s:\n%.2000s", sink, text)
		}
		for _, line := range body {
			if at := strings.Index(text, line[6:18]); at >= 0 {
				t.Errorf("%s holds %s: %.400s", sink, line, text[max(at-200, 0):])
				break
			}
		}
	}
}
