package audit

import (
	"agentwatch/internal/redact"
	"agentwatch/internal/shell"
)

// Redact replaces the secrets in r, and reports whether there were any. It does
// not write to the array behind Argv.
func (r *Record) Redact() (changed bool) {
	if r.Argv, changed = redact.Argv(r.Argv); changed && r.Type == Command {
		// Quoting hides where a secret ends, which the arguments do not.
		r.Target = shell.Join(r.Argv)
	}
	for _, text := range [...]*string{&r.Target, &r.From, &r.Line, &r.Exe, &r.Cwd, &r.Reason, &r.Pattern} {
		if *text != "" {
			clean := redact.Text(*text)
			*text, changed = clean, changed || clean != *text
		}
	}
	return changed
}
