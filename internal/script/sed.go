package script

import "strings"

// A SedCommand is one command of a sed script.
type SedCommand struct {
	Address string // as written, with any !
	Name    byte
	// Argument is the file, command, text or label that follows, or the file of s's w flag.
	Argument string
	// The parts of s and y.
	Pattern, Replacement, Flags string
}

// ParseSed returns the commands of a script in GNU sed's syntax, as far as it is valid, and whether all of it is.
func ParseSed(code string) (commands []SedCommand, valid bool) {
	r := sedReader{code}
	for {
		r.span(" \t\n;")
		if r.rest == "" {
			return commands, true
		}
		command, ok := r.command()
		if !ok {
			return commands, false
		}
		commands = append(commands, command)
	}
}

type sedReader struct{ rest string }

func (r *sedReader) take(n int) (text string) {
	n = min(n, len(r.rest))
	text, r.rest = r.rest[:n], r.rest[n:]
	return text
}

// span takes as many of the characters in set as come next.
func (r *sedReader) span(set string) string {
	return r.take(len(r.rest) - len(strings.TrimLeft(r.rest, set)))
}

// upTo takes what comes before any of the characters in stops, less the spaces at its start.
func (r *sedReader) upTo(stops string) string {
	r.span(" \t")
	if end := strings.IndexAny(r.rest, stops); end >= 0 {
		return r.take(end)
	}
	return r.take(len(r.rest))
}

// delimited takes text up to an unescaped delimiter, and then that. In a regular
// expression, a bracket expression may hold the delimiter.
func (r *sedReader) delimited(delimiter byte, isRegexp bool) (text string, ok bool) {
	for i := 0; i < len(r.rest); i++ {
		switch c := r.rest[i]; {
		case c == delimiter:
			return r.take(i + 1)[:i], true
		case c == '\\':
			i++
		case c == '[' && isRegexp:
			length := bracketLength(r.rest[i:])
			if length == 0 {
				return "", false
			}
			i += length - 1
		}
	}
	return "", false
}

// bracketLength measures the bracket expression that text starts with. It returns 0 if that has no end.
func bracketLength(text string) int {
	first := len(text) - len(strings.TrimPrefix(text[1:], "^"))
	inClass := false // as in [:alpha:]
	for i := first; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "[:"):
			inClass = true
		case text[i] == ']' && inClass:
			inClass = false
		case text[i] == ']' && i > first:
			return i + 1
		}
	}
	return 0
}

// address takes the line numbers and regular expressions before a command.
func (r *sedReader) address() (text string, ok bool) {
	start := r.rest
	for {
		r.span("0123456789$,~+!IM \t")
		if !strings.HasPrefix(r.rest, "/") && !strings.HasPrefix(r.rest, `\`) {
			return strings.TrimSpace(start[:len(start)-len(r.rest)]), true
		}
		r.rest = strings.TrimPrefix(r.rest, `\`)
		delimiter := r.take(1)
		if delimiter == "" {
			return "", false
		}
		if _, ok := r.delimited(delimiter[0], true); !ok {
			return "", false
		}
	}
}

func (r *sedReader) command() (c SedCommand, ok bool) {
	c.Address, ok = r.address()
	if !ok || r.rest == "" {
		return c, false
	}
	c.Name = r.take(1)[0]
	switch c.Name {
	case '{':
		return c, true
	case '#', 'e', 'r', 'R', 'w', 'W':
		c.Argument = r.upTo("\n")
	case 'a', 'i', 'c':
		r.span(" \t")
		c.Argument = r.text()
	case ':', 'b', 't', 'T', 'v':
		c.Argument = r.upTo(";\n")
	case 'l', 'q', 'Q':
		r.span("0123456789 ")
	case 's', 'y':
		if !r.substitution(&c) {
			return c, false
		}
	case '}', '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	default:
		return c, false
	}
	r.span(" \t")
	return c, r.rest == "" || strings.ContainsAny(r.rest[:1], ";\n}#")
}

// text takes the lines that a, i or c adds, each but the last of which ends in a backslash.
func (r *sedReader) text() string {
	start := r.rest
	if _, ok := r.delimited('\n', false); !ok {
		return r.take(len(r.rest))
	}
	length := len(start) - len(r.rest) - 1
	r.rest = start[length:]
	return start[:length]
}

func (r *sedReader) substitution(c *SedCommand) (ok bool) {
	delimiter := r.take(1)
	if delimiter == "" {
		return false
	}
	c.Pattern, ok = r.delimited(delimiter[0], c.Name == 's')
	if !ok {
		return false
	}
	c.Replacement, ok = r.delimited(delimiter[0], false)
	c.Flags = r.span("0123456789gpiImMe")
	if ok && strings.HasPrefix(r.rest, "w") {
		c.Flags += r.take(1)
		c.Argument = r.upTo("\n")
	}
	return ok
}
