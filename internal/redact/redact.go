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
		case start >= 0:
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

// A scanner walks text word by word, copying it to out only once it has
// something to hide.
type scanner struct {
	text    string
	out     []byte
	copied  int // text before this is in out
	command command

	// A quoted argument may be a script, so it is followed as one. At its end,
	// the command that it belongs to goes on.
	outer    command
	outerEnd int
}

func (s *scanner) run() string {
	text := s.text
	shell := strings.IndexByte(text, ' ') >= 0 || strings.IndexByte(text, '\t') >= 0
	for at := 0; at < len(text); {
		if shell {
			s.followShell(at)
		}
		end := at + wordLength(text[at:])
		switch {
		case end == at && isSpelledBlank(text[at:]):
			end += len(`\n`)
		case end == at:
			end++
		case at < s.copied:
		default:
			if end-at >= shortestToken || end < len(text) && text[end] == '.' && len(text)-end > shortestToken {
				s.token(at, end)
			}
			if end < len(text) && text[end] != '/' && text[end] != '.' {
				s.afterWord(at, end)
			}
		}
		at = max(end, s.copied)
	}
	if s.out == nil {
		return text
	}
	return string(append(s.out, text[s.copied:]...))
}

// hide replaces text[start:end], unless that is empty or already dealt with.
func (s *scanner) hide(start, end int) {
	if start >= s.copied && start < end {
		s.out = append(append(s.out, s.text[s.copied:start]...), Mask...)
		s.copied = end
	}
}

// followShell keeps track of the command that text[at] is part of.
func (s *scanner) followShell(at int) {
	if s.outerEnd > 0 && at >= s.outerEnd {
		s.command, s.outerEnd = s.outer, 0
	}
	rest := s.text[at:]
	switch c := rest[0]; {
	case isOperator(c) || (c == '\n' || strings.HasPrefix(rest, `\n`)) && !strings.HasSuffix(s.text[:at], `\`):
		s.command = command{}
	case isBlank(c) || strings.HasPrefix(rest, "\\\n") || strings.HasPrefix(rest, `\\\n`): // a line that goes on
	case at == 0 || strings.IndexByte(" \t\n;|&(`", s.text[at-1]) >= 0 || at > 1 && isSpelledBlank(s.text[at-2:]):
		s.argument(at)
	}
}

// argument hides the shell word at start if the words before it make it a secret.
func (s *scanner) argument(start int) {
	from, to := s.value(start, "")
	offset := s.command.secretIn(s.text[from:to])
	switch {
	case offset >= 0 && isExpansion(s.text, start, from+offset):
	case offset >= 0:
		s.hide(from+offset, to)
	case to-from == len("-p") && to < len(s.text) && isQuote(s.text[to]) && s.command.attaches(s.text[from:to]):
		s.hideValue(to, "")
	case from > start && from < to:
		if end := closing(s.window(from), s.text[start:from]); end > 0 && s.command.program != "" && s.outerEnd == 0 {
			s.outer, s.outerEnd = s.command, from+end
		}
		if first, _, isScript := strings.Cut(s.text[from:to], " "); isScript {
			s.command = command{}
			s.command.secretIn(first)
		}
	}
}

// afterWord hides what the word text[start:end] introduces as a secret.
func (s *scanner) afterWord(start, end int) {
	word, rest := s.text[start:end], s.text[end:]
	if word == "-----BEGIN" {
		s.privateKey(end)
		return
	}
	if strings.HasPrefix(rest, ":/") {
		s.userinfo(end + 1)
		return
	}
	// The name may be quoted, as in JSON, and spaced, as in a program.
	sign := skip(s.text, skip(s.text, end, `\"']`), " ")
	if sign < len(s.text) && (s.text[sign] == '=' || s.text[sign] == ':') {
		s.assignment(start, end, sign)
	} else if rest[0] == ' ' && strings.EqualFold(word, "bearer") {
		if from, to := s.value(end+1, ","); to-from >= shortestToken || strings.ContainsAny(s.text[from:to], "0123456789") {
			s.hideValue(end+1, ",")
		}
	}
}

// assignment hides the value after the = or : at sign, if text[start:end] names a secret.
func (s *scanner) assignment(start, end, sign int) {
	name, before := s.text[start:end], byte(' ')
	if start > 0 {
		before = s.text[start-1]
	}
	inQuery := before == '?' || before == '&'
	if !isSecretName(name) && (!inQuery || !isSecretParameter(name)) {
		return
	}
	at := sign + 1
	switch {
	case strings.HasPrefix(s.text[at:], "="):
		return // a comparison
	case s.text[sign] == ':':
		if before == '/' || before == '{' && strings.HasSuffix(s.text[:start], "${") {
			return // /etc/passwd: or ${TOKEN:-}
		}
		at = skip(s.text, at, " ")
		if isHeader(name) && !isQuote(s.text[sign-1]) {
			s.header(at, before, start == 0)
			return
		}
	case s.text[sign-1] == ' ':
		at = skip(s.text, at, " ")
	case name[0] == '-' && isQuote(before):
		s.hideUpTo(at, before) // '--password=two words'
		return
	}
	if s.text[sign] == ':' {
		at = s.skipScheme(at)
		s.hideValue(at, ",}")
	} else {
		s.hideValue(at, "")
	}
}

// header hides the value of an HTTP header whose name followed the byte before.
func (s *scanner) header(at int, before byte, wholeArgument bool) {
	at = s.skipScheme(at)
	switch {
	case isQuote(before) && at < len(s.text) && !isQuote(s.text[at]):
		s.hideUpTo(at, before)
	case wholeArgument:
		s.hideUpTo(at, '\n')
	default:
		s.hideValue(at, "")
	}
}

func (s *scanner) skipScheme(at int) int {
	for at < len(s.text) {
		from := skip(s.text, at, `\"'`)
		end := from + wordLength(s.text[from:])
		if !isScheme(s.text[from:end]) || !strings.HasPrefix(s.text[end:], " ") {
			break
		}
		at = skip(s.text, end, " ")
	}
	return at
}

// userinfo hides the password in the URL whose slashes begin at text[at]. One
// slash is enough, as it is when a program has tried a URL as a path.
func (s *scanner) userinfo(at int) {
	start := skip(s.text, at, "/")
	authority := s.window(start)
	if end := strings.Index(authority, "://"); end >= 0 {
		authority = authority[:end]
	}
	if end := strings.IndexAny(authority, " \t\n\"'`<>|"); end >= 0 {
		authority = authority[:end]
	}
	user, password, hasPassword := strings.Cut(authority, ":")
	if !hasPassword || strings.ContainsAny(user, "/?#") {
		return
	}
	// People leave any character unescaped in a password, but digits alone
	// before a slash are a port.
	first := strings.IndexByte(password, '@')
	if port := skip(password, 0, "0123456789"); first < 0 || port > 0 && strings.IndexByte("/?#", password[port]) >= 0 {
		return
	}
	host, _, _ := strings.Cut(password[first:], "/")
	if next := strings.IndexByte(password[first+len(host):], '@'); next >= 0 && !strings.ContainsAny(host, ".:") {
		host = password[first : first+len(host)+next+1] // that was no host
	}
	from := start + len(user) + 1
	if to := from + first + strings.LastIndexByte(host, '@'); !isReference(s.text[from:to]) && !strings.Contains(s.text[from:to], "$(") {
		s.hide(from, to)
	}
}

// privateKey hides the body of the PEM block whose label begins at text[at].
func (s *scanner) privateKey(at int) {
	label, _, found := strings.Cut(s.text[at:min(at+64, len(s.text))], "-----")
	if !found || !strings.Contains(label, "PRIVATE KEY") {
		return
	}
	start := at + len(label) + len("-----")
	for end := start; ; {
		// Whole lines of base64, so that no command can pass for a key.
		from := skip(s.text, end, " \r\n\\")
		to := skip(s.text, from, base64Alphabet)
		if to == from || to-from < shortestToken && !strings.HasPrefix(strings.TrimLeft(s.window(to), " \r\n\\n"), "-----END") {
			s.hide(skip(s.text, start, "\r\n"), end)
			return
		}
		end = to
	}
}
