package forward

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

const longestURL = 8 << 10

// readWebhook returns the URL in a file that the agent can neither read nor have written.
func readWebhook(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO in its place must not hang the start
	if err != nil {
		return "", fmt.Errorf("cannot read the webhook's URL: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if owner != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users can read or change %[1]s; "+
			"run: sudo chown root %[1]s && sudo chmod 600 %[1]s", path)
	}
	content, err := io.ReadAll(io.LimitReader(file, longestURL))
	if err != nil {
		return "", fmt.Errorf("cannot read the webhook's URL: %w", err)
	}
	words := strings.Fields(strings.TrimPrefix(string(content), "\uFEFF"))
	if len(words) != 1 {
		return "", fmt.Errorf("%s must hold the webhook's URL, and nothing else", path)
	}
	return words[0], nil
}
