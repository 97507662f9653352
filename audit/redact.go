package audit

import (
	"agentwatch/internal/redact"
	"agentwatch/internal/shell"
)

// Redact replaces the secrets in r, and reports whether there were any. It does
// not write to the array behind Argv.
func (r *Record) Redact() (changed bool) {
	r.Argv, changed = redact.Argv(r.Argv)
	clean := func(text *string) {
		if *text != "" {
			after := redact.Text(*text)
			*text, changed = after, changed || after != *text
		}
	}
	if r.Type != Command || len(r.Argv) == 0 {
		clean(&r.Target)
	} else if line := shell.Join(r.Argv); changed {
		r.Target = line // quoting hides where a secret ends, which the arguments do not
	} else if line != r.Target {
		clean(&r.Target)
	}
	clean(&r.From)
	clean(&r.Line)
	clean(&r.Exe)
	clean(&r.Cwd)
	clean(&r.Reason)
	clean(&r.Pattern)
	return changed
}
