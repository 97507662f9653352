package audit

import (
	"strings"

	"agentwatch/internal/redact"
)

// Redact replaces the secrets in r. It does not write to the array behind Argv.
func (r *Record) Redact() {
	if argv, changed := redact.Argv(r.Argv); changed {
		r.Argv = argv
		if r.Type == Command {
			// Quoting hides where a secret ends, which the arguments do not.
			r.Target = quote(argv)
		}
	}
	for _, text := range [...]*string{&r.Target, &r.From, &r.Line, &r.Exe, &r.Cwd, &r.Reason, &r.Pattern} {
		if *text != "" {
			*text = redact.Text(*text)
		}
	}
}

func quote(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = arg
		if arg == "" || strings.ContainsAny(strings.ReplaceAll(arg, redact.Mask, ""), " \t\n\r'\"\\$`;&|<>()[]{}*?!#~") {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
