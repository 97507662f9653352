package forward

import (
	"os"
	"strings"
	"testing"
)

func TestWebhookFile(t *testing.T) {
	const address = "https://example.com/hunter2"
	for _, c := range []struct {
		content string
		mode    os.FileMode
		problem string
	}{
		{address + "\n", 0o600, ""},
		{"\uFEFF " + address + "\r\n\r\n", 0o400, ""},
		{address, 0o640, "chmod 600"},
		{address, 0o602, "chmod 600"},
		{"\n", 0o600, "must hold"},
		{address + "\n" + address, 0o600, "nothing else"},
	} {
		path := t.TempDir() + "/webhook"
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(path, c.mode); err != nil {
			t.Fatal(err)
		}
		got, err := readWebhook(path)
		switch {
		case c.problem == "" && got != address:
			t.Errorf("%q gave %q, %v", c.content, got, err)
		case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%q with mode %o gave %v, want %q and no URL", c.content, c.mode, err, c.problem)
		}
	}
}
