package prompt

import (
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestTheBellRingsAndMayBlock(t *testing.T) {
	listener, bell := io.Pipe()
	defer listener.Close()
	ask(t, open(t, Options{Bell: bell}), mild)
	rung := make([]byte, 1)
	if _, err := listener.Read(rung); err != nil || rung[0] != '\a' {
		t.Errorf("got %q, %v", rung, err)
	}

	deaf := open(t, Options{Bell: bell})
	_, answer := ask(t, deaf, mild)
	must(t, deaf.Close())
	wantChoice(t, answer, Deny)
}

func TestNotificationRunsAsTheUser(t *testing.T) {
	if desktopOf(0) != nil {
		t.Error("root has an desktop")
	}
	uid := os.Geteuid()
	if uid == 0 {
		account, err := user.Lookup("nobody")
		must(t, err)
		uid, err = strconv.Atoi(account.Uid)
		must(t, err)
	}
	dir := socketTempDir(t)
	must(t, os.Chmod(dir, 0o777))
	d := desktopOf(uid)
	d.program, d.bus = filepath.Join(dir, "notify-send"), filepath.Join(dir, "bus")
	must(t, os.WriteFile(d.bus, nil, 0o600))
	must(t, os.WriteFile(d.program, []byte("#!/bin/sh\n{ id -u; env; printf '%s\\n' \"$@\"; } >\"$0.saw\"\n"), 0o755))
	must(t, os.Chmod(d.program, 0o755))
	t.Setenv("ROOTS_SECRET", "1")

	q := dire
	q.Target = "<a href=x>\x1b"
	d.notify(t.Context(), &Pending{Question: q}, 2)
	saw, err := os.ReadFile(d.program + ".saw")
	must(t, err)
	for _, want := range []string{"unix:path=" + d.bus, "needs 2 answers", `dangerous: run &lt;a href=x&gt;\\x1b`} {
		if !strings.Contains(string(saw), want) {
			t.Errorf("missing %q in:\n%s", want, saw)
		}
	}
	if !strings.HasPrefix(string(saw), strconv.Itoa(uid)+"\n") || strings.Contains(string(saw), "ROOTS_SECRET") {
		t.Errorf("it ran with root's uid or environment:\n%s", saw)
	}
}
