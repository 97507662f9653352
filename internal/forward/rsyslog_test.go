package forward

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentwatch/audit"
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// rsyslog runs a daemon of the test's own in dir, until stop is called or the test ends.
func rsyslog(t *testing.T, dir, config string) (stop func()) {
	t.Helper()
	path := filepath.Join(dir, "rsyslog.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s\nglobal(workDirectory=%q)\n", config, dir), 0o600); err != nil {
		t.Fatal(err)
	}
	daemon := exec.Command("/usr/sbin/rsyslogd", "-n", "-f", path, "-iNONE")
	daemon.Stderr = t.Output()
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func awaitLines(t *testing.T, path string, n int) (lines []string) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " lines"), func() bool {
		text, _ := os.ReadFile(path)
		lines = strings.Split(string(text), "\n")
		return len(lines) > n
	})
	return lines[:len(lines)-1]
}

func TestRsyslogGetsAlertsAndTheHeadAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	socket, out := dir+"/socket", dir+"/out"
	config := fmt.Sprintf(`module(load="imuxsock" SysSock.Use="off")
		input(type="imuxsock" Socket=%q)
		template(name="t" type="string" string="%%syslogfacility-text%%.%%syslogseverity-text%% %%programname%%%%msg%%\n")
		authpriv.* action(type="omfile" file=%q template="t")`, socket, out)
	stop := rsyslog(t, dir, config)
	var f *Forwarder
	eventually(t, "rsyslogd", func() bool {
		f, _ = Open(Options{Syslog: true, SyslogSocket: socket})
		return f != nil
	})
	defer f.Close()
	f.Send(alert(audit.Critical, "rm --password hunter2 \"x\nstop head=0"))
	awaitLines(t, out, 1)
	stop()
	f.SendHead("b41d07c2", "/var/log/a.jsonl", audit.Hash{0xab})
	rsyslog(t, dir, config)
	lines := awaitLines(t, out, 2)
	for i, want := range []string{
		`authpriv.crit agentwatch alert session=b41d07c2 id=5f0c1e9a77b2 level=critical status=warning rule="delete.recursive" pid=42 uid=0 operation=exec ` +
			`target="rm --password [REDACTED] \"x\\nstop head=0" reason="deletes a tree"`,
		`authpriv.notice agentwatch stop session=b41d07c2 head=ab000000000000000000000000000000 log="/var/log/a.jsonl"`,
	} {
		if lines[i] != want {
			t.Errorf(" got %s\nwant %s", lines[i], want)
		}
	}
}

func TestWithoutTheFlagSyslogGetsTheHeadAlone(t *testing.T) {
	socket := t.TempDir() + "/socket"
	daemon, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	f, err := Open(Options{SyslogSocket: socket})
	if err != nil {
		t.Fatal(err)
	}
	f.Send(alert(audit.Critical, "sudo"))
	f.SendHead("b41d07c2", "/empty", audit.Hash{})
	f.SendHead("b41d07c2", "/log", audit.Hash{1})
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	first := make([]byte, 1024)
	if n, _, err := daemon.ReadFrom(first); err != nil || !strings.Contains(string(first[:n]), ": stop session=") {
		t.Errorf("got %q, %v", first[:n], err)
	}
}

// TestDocumentedCollector runs the configuration in docs/shipping.md, from one
// rsyslogd to another, on a log that rotates meanwhile.
func TestDocumentedCollector(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/shipping.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(manual), "```")
	var configs []string
	for _, block := range blocks {
		if config, found := strings.CutPrefix(block, "rsyslog\n"); found {
			configs = append(configs, config)
		}
	}
	if len(configs) != 2 {
		t.Fatalf("want a sender and a receiver, got %d configurations", len(configs))
	}
	logs, central := t.TempDir(), t.TempDir()
	rsyslog(t, central, strings.NewReplacer(
		`port="514"`, fmt.Sprintf(`address="127.0.0.1" port="0" listenPortFileName="%s/port"`, central),
		"/var/log/agents/%fromhost-ip%", central+"/all",
	).Replace(configs[1]))
	var port []byte
	eventually(t, "the receiver", func() bool {
		port, _ = os.ReadFile(central + "/port")
		return len(port) > 0
	})
	w, err := audit.Create(audit.Options{Dir: logs, Limits: audit.Limits{RotateSize: 100 << 10}})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	w.Write(&audit.Record{Type: audit.Session, Operation: audit.Start})
	rsyslog(t, t.TempDir(), strings.NewReplacer(audit.DefaultDir, logs, "logs.example.com", "127.0.0.1", "514", string(port)).Replace(configs[0]))
	shipped, sent := central+"/all.jsonl", 1
	for range 4 {
		awaitLines(t, shipped, sent)
		w.Write(alert(audit.Warning, strings.Repeat("long é ", 6000)))
		for range 100 {
			w.Write(&audit.Record{Type: audit.File, Operation: audit.Read, Target: "/work/file"})
		}
		sent += 101
	}
	lines := awaitLines(t, shipped, sent)
	chains := map[audit.Hash]bool{}
	for _, line := range lines {
		var r audit.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		chains[r.Chain] = true
	}
	if rotated, _ := filepath.Glob(logs + "/*.000002*"); len(chains) != sent || !chains[w.Head()] || len(rotated) == 0 {
		t.Errorf("%d distinct records of %d arrived, with segments %q", len(chains), sent, rotated)
	}
}
