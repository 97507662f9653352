package policy

import (
	"path/filepath"
	"strings"

	"agentwatch/internal/safefile"
	"agentwatch/rules"
)

// Spellings returns the entries to save for a path that a person typed in their
// own working directory. One that starts with a dot or two is made absolute. One
// that passes a link is saved resolved as well, which is how the kernel reports it.
func Spellings(typed rules.Entry) ([]rules.Entry, error) {
	if first, _, _ := strings.Cut(typed.Text, "/"); first == "." || first == ".." {
		var err error
		if typed.Text, err = filepath.Abs(typed.Text); err != nil {
			return nil, err
		}
	}
	entries := []rules.Entry{typed}
	if clean := filepath.Clean(typed.Text); filepath.IsAbs(clean) {
		if typed.Text = safefile.Resolve(clean); typed.Text != clean {
			entries = append(entries, typed)
		}
	}
	return entries, nil
}
