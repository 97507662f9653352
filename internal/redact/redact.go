// Package redact removes secrets from command lines, paths and other text.
//
// It errs toward hiding a harmless value, but not toward hiding a command: what
// a person is asked to approve has been through it.
package redact

import (
	"path"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// Text returns s without its secrets. It takes time linear in s, allocates
// nothing if there are none, and changes nothing the second time.
func Text(s string) string {
	if isPlain(s) {
		return s
	}
	scan := scanner{text: s}
	return scan.run()
}

// Argv returns a command's arguments without their secrets, in a new slice if
// there were any.
func Argv(argv []string) (redacted []string, changed bool) {
	redacted = argv
	var context command
	for i, arg := range argv {
		var clean string
		switch start := context.secretIn(arg); {
		case start >= 0 && start < len(arg):
			clean = arg[:start] + Mask
		case i > 0 && isWholeAssignment(argv[0], argv[i-1], arg):
			clean = arg[:strings.IndexByte(arg, '=')+1] + Mask
		default:
			clean = Text(arg)
		}
		if clean != arg {
			if !changed {
				redacted, changed = slices.Clone(argv), true
			}
			redacted[i] = clean
		}
	}
	return redacted, changed
}

// isWholeAssignment reports whether arg sets a secret to all that follows the
// equals sign, spaces included. Elsewhere, the rest may be a script.
func isWholeAssignment(program, previous, arg string) bool {
	name, value, _ := strings.Cut(arg, "=")
	if value == "" || wordLength(name) < len(name) || !isSecretName(name) || isHarmless(value) {
		return false
	}
	return name[0] == '-' ||
		slices.Contains([]string{"env", "make", "sudo"}, path.Base(program)) && previous != "-c" ||
		slices.Contains([]string{"-e", "--env", "--build-arg", "--set", "-var", "--from-literal"}, previous)
}
