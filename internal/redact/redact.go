// Package redact removes secrets from command lines, paths and other text.
//
// It errs toward hiding a harmless value, but not toward hiding a command: what
// a person is asked to approve has been through it.
package redact

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// Text returns s without its secrets, in time linear in s.
func Text(s string) string {
	return mask(s, append(findNamed(s), findKeys(s)...))
}

// Path is Text for the name of a file, and is as quick as the log needs. It
// passes over a fragment of a key that is much shorter than a line.
func Path(s string) string {
	if suspect, capitals := survey(s); !suspect && capitals < capitalsInKeyLine {
		return s
	}
	return Text(s)
}

// Argv returns a command's arguments without their secrets, in a new slice if
// there were any.
func Argv(argv []string) (redacted []string, changed bool) {
	redacted = argv
	// A key may be spread over many arguments.
	keys := findKeys(strings.Join(argv, "\x00"))
	offset := 0
	var context command
	for i, arg := range argv {
		var secrets []span
		switch start := context.secretIn(arg); {
		case i > 0 && isScript(argv[i-1], arg):
			secrets = findNamed(arg)
		case start >= 0 && start < len(arg):
			secrets = []span{{start, len(arg)}}
		case i > 0 && isWholeAssignment(argv[0], argv[i-1], arg):
			secrets = []span{{strings.IndexByte(arg, '=') + 1, len(arg)}}
		default:
			secrets = findNamed(arg)
		}
		for ; len(keys) > 0 && keys[0].start < offset+len(arg); keys = keys[1:] {
			secrets = append(secrets, span{keys[0].start - offset, keys[0].end - offset})
		}
		offset += len(arg) + 1

		clean := mask(arg, secrets)
		if clean == arg {
			continue
		}
		if !changed {
			redacted, changed = slices.Clone(argv), true
		}
		redacted[i] = clean
	}
	return redacted, changed
}

// isScript reports whether arg is what a shell's -c runs, which is never hidden whole.
func isScript(previous, arg string) bool {
	return isShortFlags(previous) && strings.HasSuffix(previous, "c") && strings.Contains(arg, " ")
}

// isWholeAssignment reports whether arg sets a secret to all that follows the
// equals sign, spaces included. Elsewhere, the rest may be a script.
func isWholeAssignment(program, previous, arg string) bool {
	name, value, _ := strings.Cut(arg, "=")
	if value == "" || wordLength(name) < len(name) || !isSecretName(name) || isNoSecret(value) {
		return false
	}
	takesAssignments := slices.Contains([]string{"env", "make", "sudo"}, path.Base(program)) && previous != "-c"
	return name[0] == '-' || takesAssignments ||
		slices.Contains([]string{"-e", "--env", "--build-arg", "--set", "-var", "--from-literal"}, previous)
}

// A span is the part of a text from start up to end.
type span struct{ start, end int }

func byStart(a, b span) int { return cmp.Compare(a.start, b.start) }

// mask replaces the secrets in text, which may overlap.
func mask(text string, secrets []span) string {
	if len(secrets) == 0 {
		return text
	}
	slices.SortFunc(secrets, byStart)
	var out strings.Builder
	copied := 0
	for i, secret := range secrets {
		if i == 0 || secret.start > copied {
			out.WriteString(text[copied:secret.start])
			out.WriteString(Mask)
		}
		copied = max(copied, secret.end)
	}
	out.WriteString(text[copied:])
	return out.String()
}
