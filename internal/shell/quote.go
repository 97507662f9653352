package shell

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Join writes argv as a line that bash reads back as the same words. It
// accepts any bytes, and its result is printable UTF-8 on one line.
func Join(argv []string) string {
	size := 0
	for _, arg := range argv {
		size += len(arg) + len(" ''")
	}
	var b strings.Builder
	b.Grow(size)
	for i, arg := range argv {
		if i > 0 {
			b.WriteByte(' ')
		}
		switch {
		case isBare(arg) && !isSpecialForEquals(arg, i == 0):
			b.WriteString(arg)
		case !isPrintable(arg):
			writeEscaped(&b, arg)
		case !strings.Contains(arg, "'"):
			b.WriteByte('\'')
			b.WriteString(arg)
			b.WriteByte('\'')
		case !strings.ContainsAny(arg, "\"$`\\!"):
			b.WriteByte('"')
			b.WriteString(arg)
			b.WriteByte('"')
		default:
			b.WriteByte('\'')
			b.WriteString(strings.ReplaceAll(arg, "'", `'\''`))
			b.WriteByte('\'')
		}
	}
	return b.String()
}

// isSpecialForEquals reports whether a bare word would be an assignment, or in zsh a program's path.
func isSpecialForEquals(arg string, first bool) bool {
	if first {
		return strings.Contains(arg, "=")
	}
	return arg[0] == '=' && strings.Trim(arg, "=") != ""
}

func isBare(arg string) bool {
	for i := range len(arg) {
		switch c := arg[i]; c {
		case '-', '_', '.', '/', ',', ':', '=', '+', '@', '%':
		default:
			if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') {
				return false
			}
		}
	}
	return arg != ""
}

func isPrintable(arg string) bool {
	for _, r := range arg {
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			return false
		}
	}
	return true
}

// writeEscaped writes arg in the $'...' form.
func writeEscaped(b *strings.Builder, arg string) {
	b.WriteString("$'")
	for arg != "" {
		r, size := utf8.DecodeRuneInString(arg)
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case r == '\'' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r != utf8.RuneError && unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			for _, c := range []byte(arg[:size]) {
				b.WriteString(`\x`)
				b.WriteString(strconv.FormatUint(0x100|uint64(c), 16)[1:])
			}
		}
		arg = arg[size:]
	}
	b.WriteByte('\'')
}
